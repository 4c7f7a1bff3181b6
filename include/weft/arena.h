/*
 * The memory through which one process image talks to its drain. Under `weft record` it is shared
 * with the collector, and so outlives a crash; in the drop-in it is private.
 *
 * All zeroes is an empty arena, and a page costs nothing until it is touched. It holds indices,
 * never pointers, and both sides bound every index that they read: the program can scribble here.
 * The layout is private to one build; ARENA_MAGIC changes with it.
 */
#pragma once

#include <stdalign.h>
#include <stdint.h>

#include "weft/bitmap.h"
#include "weft/bypass.h"
#include "weft/calls.h"
#include "weft/cpu.h"
#include "weft/heap.h"
#include "weft/record.h"

#define ARENA_MAGIC 0x3130616e65726177ULL

/* In its place from the hand-over until the arena is in use, so that zeroes there are damage. */
#define ARENA_STARTING 1

#define ARENA_THREADS 4096
#define ARENA_HOLDS 64 /* Per thread. The oldest are forgotten. */
#define ARENA_MODULES 1024
#define ARENA_LAUNCHES 256
#define ARENA_TALLIES 8192
#define ARENA_ORDERS 32768
#define ARENA_WORDS (1 << 20)
#define ARENA_SEGMENTS 4096
#define SEGMENT_SIZE 8192
#define RING_SEGMENTS 256

#define COMMAND_SIZE 1024
#define BUILD_ID_SIZE_MAX 40
#define CACHE_LINE 64

/*
 * One thread's queue of records. It borrows segments from a pool, so that a busy thread has
 * megabytes of room while thousands of quiet ones have next to none. The thread claims a segment
 * when @head enters it, and the drain releases it when @tail leaves it.
 */
struct ring {
	uint64_t head; /* Bytes ever written. */
	uint16_t segments[RING_SEGMENTS];
	alignas(CACHE_LINE) uint64_t tail; /* Bytes ever read. */
};

/* Marks a site that is a stack's id, and not the return address of a call. */
#define SITE_IS_STACK (1ULL << 63)

/* As a hold's lock: another thread has unlocked it, and the entry is waiting to be removed. */
#define HOLD_RELEASED 1

/* As a hold's time: the clock was not read, but the unlock has to take the slow path. */
#define HOLD_SLOW_UNLOCK 1

struct arena_hold {
	uintptr_t lock; /* 0 if the entry is unused. */
	uint64_t site;
	uint64_t outer; /* Who called the function at @site; see runtime/locks/lock-site.h. */
	uint64_t since; /* 0 if the clock was not read. */
	union {
		struct {
			uint32_t generation; /* 0 if it is not known. */
			uint16_t tally;      /* Its index plus one, if all locks are recorded. */
			uint8_t kind;
			uint8_t flags;
		};
		uint64_t details;
	};
};

static inline bool hold_is_live(const struct arena_hold *hold)
{
	return CMM_LOAD_SHARED(hold->lock) > HOLD_RELEASED;
}

enum thread_state {
	THREAD_STARTING,
	THREAD_LIVE,
	THREAD_EXITED, /* The drain empties the ring, then clears and releases the slot. */
};

struct arena_thread {
	uint32_t hold_count; /* Wraps around @holds. */
	struct arena_hold holds[ARENA_HOLDS];

	alignas(CACHE_LINE) uint32_t state;
	int32_t tid;
	char name[THREAD_NAME_SIZE];
	/* Odd while the thread may hold a time that it has not published, or changes @wait. */
	uint32_t busy;
	struct record wait; /* The current one, if it has a lock. */
	struct ring ring;
	struct arena_thread_heap heap;
	struct arena_thread_calls calls;
	struct arena_thread_cpu cpu;

	/* The thread's own, kept here rather than in TLS or on a stack that may be small. */
	alignas(CACHE_LINE) uint32_t named_epoch;
	uint32_t recent_waits;
	uint64_t recent_waits_since;
	uintptr_t frames[STACK_DEPTH_MAX + 1];
};

/* Lies in the arena's words; a stack's id is the index of its first word. */
struct arena_stack {
	uint32_t verified; /* The count of unloads at which its modules were last checked. */
	uint16_t depth;
	uint16_t truncated;
	uint64_t frames[]; /* Followed by as many 16-bit module ids. */
};

struct arena_module {
	uint64_t end; /* Written last: 0 until the entry is whole. */
	uint64_t start;
	uint64_t bias;
	uint64_t name_hash;
	uint32_t verified;
	uint32_t path; /* The index of its first word. */
	uint16_t path_size;
	uint16_t build_id_size;
	uint8_t build_id[BUILD_ID_SIZE_MAX];
};

/* Not a record, because a vfork child or an untraced one has no ring. */
struct arena_launch {
	uint32_t ready;
	uint32_t kind;
	uint64_t time;
	int32_t pid;
	int32_t parent;
	int32_t error;
	char path[228];
};

/* Eight buckets for each power of two, up to two minutes of cycles. */
#define TALLY_BUCKETS 288

/* The drain never writes the total, so the lock's one holder can add to it without an atomic. */
struct tally_sum {
	uint64_t total;
	uint64_t taken;
};

/* What has been done to one lock at one site since the drain last took the counts. */
struct arena_tally {
	uint32_t ready;
	uint32_t site;
	uint64_t raw_site;
	struct lock_identity lock; /* Address 0 stands for all that there was no room for. */
	struct tally_sum acquisitions;
	struct tally_sum held_ticks;
	uint64_t failed_tries;
	uint64_t longest_ticks;
	uint32_t holds[TALLY_BUCKETS];
};

#define ORDER_GATES 3

/* That one lock has been taken while another was held. Its facts only ever get weaker. */
struct arena_order {
	uint32_t ready;
	uint32_t used; /* Since the drain last looked. */
	struct lock_identity held;
	struct lock_identity taken; /* Its flags: only if it was so every time. */
	uint32_t held_site;
	uint32_t stack;
	int32_t tid;                 /* 0 once a second thread has done it. */
	uint64_t gates[ORDER_GATES]; /* Other locks that were held every time, or 0. */
};

struct arena {
	/* Written by the process. */
	uint64_t magic;
	uint32_t executable; /* A module id. */
	uint32_t modules_used;
	uint32_t bypasses_used;
	uint32_t words_used;
	uint32_t tallies_used;
	uint32_t orders_used;
	uint32_t all_locks; /* Set once an uncontended acquisition has been counted. */
	uint32_t locks_off;
	uint32_t threads_started;
	uint32_t forks_pending; /* Children that have not reached the collector yet. */
	uint64_t lost[LOSS_CAUSES];

	/* Written by the drain. */
	alignas(CACHE_LINE) uint32_t passes;
	uint32_t detached; /* The recording has ended, and no ring will be emptied again. */
	alignas(CACHE_LINE) uint32_t epoch;

	alignas(CACHE_LINE) uint64_t threads_used[BITMAP_WORDS(ARENA_THREADS)];
	uint64_t launches_used[BITMAP_WORDS(ARENA_LAUNCHES)];
	uint64_t segments_used[BITMAP_WORDS(ARENA_SEGMENTS)];

	struct arena_module modules[ARENA_MODULES]; /* A module's id is its index plus one. */
	struct arena_bypass bypasses[ARENA_BYPASSES];
	struct arena_launch launches[ARENA_LAUNCHES];
	struct arena_tally tallies[ARENA_TALLIES];
	struct arena_order orders[ARENA_ORDERS];
	struct arena_heap heap;
	struct arena_calls calls;
	struct arena_cpu cpu;
	struct arena_thread threads[ARENA_THREADS];
	uint64_t words[ARENA_WORDS]; /* Stacks and paths: appended, never removed. */
	alignas(4096) char segments[ARENA_SEGMENTS][SEGMENT_SIZE];
};

/* Who an arena belongs to. Kept outside it, where the program cannot change it. */
struct image_identity {
	int32_t pid;
	int32_t parent;
	uint64_t started; /* In ticks. */
	char command[COMMAND_SIZE];
};

static inline size_t arena_stack_words(size_t depth)
{
	return 1 + depth + (depth + 3) / 4;
}

static inline size_t tally_bucket(uint64_t ticks)
{
	int shift = 60 - __builtin_clzll(ticks | 8);
	size_t bucket = (size_t)shift * 8 + (ticks >> shift);

	return bucket < TALLY_BUCKETS ? bucket : TALLY_BUCKETS - 1;
}

static inline uint64_t tally_bucket_middle(size_t bucket)
{
	return bucket < 16 ? bucket : (16 + bucket % 8 * 2 + 1) << (bucket / 8 - 2);
}

/* Where byte @position of a ring lies. */
static inline void *ring_at(struct arena *arena, const struct ring *ring, uint64_t position)
{
	uint16_t segment = CMM_LOAD_SHARED(ring->segments[position / SEGMENT_SIZE % RING_SEGMENTS]);

	return &arena->segments[segment % ARENA_SEGMENTS][position % SEGMENT_SIZE];
}
