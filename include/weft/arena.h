/*
 * The arena is the memory through which one process image passes its records to the drain. Under
 * `weft record` it is shared with the collector, so it survives a crash. In the drop-in it is
 * private.
 *
 * An arena that is all zeroes is empty, and a page costs nothing until it is touched. Its parts
 * refer to each other by index and never by pointer. The program can overwrite any of it, so both
 * sides check every index that they read. The layout is private to one build of weft, and
 * ARENA_MAGIC has to change with it. Some of its tables go on in extents; see weft/extents.h.
 */
#pragma once

#include <stdalign.h>
#include <stdint.h>

#include "weft/bitmap.h"
#include "weft/blocking.h"
#include "weft/bypass.h"
#include "weft/calls.h"
#include "weft/cpu.h"
#include "weft/extents.h"
#include "weft/file-holds.h"
#include "weft/heap.h"
#include "weft/memory.h"
#include "weft/record.h"
#include "weft/threads.h"

#define ARENA_MAGIC 0x3530616e65726177ULL

/* The magic has this value from the hand-over until the arena is in use, so that 0 means damage. */
#define ARENA_STARTING 1

/* With the kernel's usual vm.max_map_count, a process cannot have more threads. */
#define ARENA_THREADS 32768
#define ARENA_HOLDS 64 /* For each thread. See runtime/locks/holds.h. */
#define ARENA_MODULES 16384
#define ARENA_LAUNCHES 256
#define ARENA_TALLIES UINT16_MAX
#define ARENA_ORDERS (1 << 20)
#define ARENA_WORDS (1 << 20)
/* These count the sampler's entries too, which follow the process's. */
#define ARENA_ALL_MODULES (ARENA_MODULES + SAMPLER_MODULES)
#define ARENA_ALL_WORDS (ARENA_WORDS + SAMPLER_WORDS)
#define ARENA_SEGMENTS (FIRST_SEGMENTS + ARENA_THREADS)
#define SEGMENT_SIZE 8192
#define RING_SEGMENTS 256

/* So many entries of the growing tables are in the arena itself. */
#define FIRST_THREADS 4096
#define FIRST_SEGMENTS 4096
#define FIRST_TALLIES 8192
#define FIRST_ORDERS 32768

#define TID_SETS 8192
#define TID_WAYS 8

#define EXTENT_WORDS (EXTENT_SIZE / sizeof(uint64_t))

/* A stack starts at a multiple of this many words, and its id counts those. */
#define STACK_ID_WORDS 4
#define STACK_IDS ((ARENA_ALL_WORDS + TABLE_EXTENTS_MAX * EXTENT_WORDS) / STACK_ID_WORDS)

#define APPEND_CHILDREN 4 /* See runtime/core/append-table.h. */

#define COMMAND_SIZE 1024
#define BUILD_ID_SIZE_MAX 40
#define CACHE_LINE 64

/*
 * One thread's queue of records. It borrows segments from a shared pool, so that a busy thread can
 * have megabytes while thousands of quiet threads take almost nothing. The thread claims a segment
 * when @head enters it, and the drain releases the segment when @tail leaves it.
 */
struct ring {
	uint64_t head; /* The number of bytes written so far. */
	uint16_t segments[RING_SEGMENTS];
	alignas(CACHE_LINE) uint64_t tail; /* The number of bytes read so far. */
};

/* A site is normally a return address. With this bit, its low half is a stack id instead. */
#define SITE_IS_STACK (1ULL << 63)

/* In arena_hold.lock: another thread has unlocked it, and the entry is yet to be removed. */
#define HOLD_RELEASED 1

/* A value of arena_hold.since: the clock was not read, but the unlock must take the slow path. */
#define HOLD_SLOW_UNLOCK 1

/* A lock that a thread holds. */
struct arena_hold {
	uintptr_t lock; /* 0 if the entry is unused. */
	uint64_t site;  /* Where the lock was taken. */
	uint64_t outer; /* The caller of the function at @site; see runtime/locks/lock-site.h. */
	uint64_t since; /* When it was taken, or 0 if the clock was not read. */
	union {
		struct {
			uint32_t generation; /* 0 if it is not known. */
			uint16_t tally;      /* The index of its tally plus one, or 0. */
			uint8_t kind;
			uint8_t flags;
		};
		uint64_t details; /* Lets the four be copied with one store. */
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

/* A thread's part of the arena, which is called its slot. */
struct arena_thread {
	uint32_t hold_count; /* It can exceed ARENA_HOLDS: @holds is used as a ring. */
	struct arena_hold holds[ARENA_HOLDS];

	/* Waiters read this cache line to find a holder, so nothing in it changes often. */
	alignas(CACHE_LINE) uint32_t state;
	int32_t tid;
	char name[THREAD_NAME_SIZE];
	/* Odd while the thread changes @wait, or may have read a time that is not in its ring. */
	alignas(CACHE_LINE) uint32_t busy;
	struct record wait; /* The wait in progress. Its lock's address is 0 if there is none. */
	struct ring ring;
	struct arena_thread_heap heap;
	struct arena_thread_calls calls;
	struct arena_thread_cpu cpu;
	struct arena_thread_blocking blocking;

	/* Only the thread uses the rest. It is here to spare TLS, and stacks that may be small. */
	alignas(CACHE_LINE) uint32_t named_epoch; /* The epoch in which @name was read, plus one. */
	uint32_t recent_waits;
	uint64_t recent_waits_since;
	uintptr_t frames[STACK_DEPTH_MAX + 1];
};

/* A call stack, stored in arena.words. */
struct arena_stack {
	/* What module_table_unloads() gave when its modules were last checked. */
	uint32_t verified;
	uint16_t depth;
	uint16_t truncated;
	uint32_t children[APPEND_CHILDREN];
	uint64_t frames[]; /* A 16-bit module id for each frame follows them. */
};

/* An executable or a library. */
struct arena_module {
	uint64_t end; /* This is written last, so it is 0 until the entry is complete. */
	uint64_t start;
	uint64_t bias;
	uint64_t name_hash;
	uint32_t verified;
	uint32_t path; /* An index into arena.words. */
	uint16_t path_size;
	uint16_t build_id_size;
	uint8_t build_id[BUILD_ID_SIZE_MAX];
};

/* An exec, a spawn or a fork. It is not in a ring, which a vfork or untraced child lacks. */
struct arena_launch {
	uint32_t ready;
	uint32_t kind;
	uint64_t time;
	int32_t pid;
	int32_t parent;
	int32_t error;
	char path[228];
};

/* The histogram of hold times has eight buckets for each power of two, up to about two minutes. */
#define TALLY_BUCKETS 288

/*
 * A running total, of which the drain has reported @taken. The drain never writes @total, so the
 * only holder of a lock can add to it without an atomic instruction.
 */
struct tally_sum {
	uint64_t total;
	uint64_t taken;
};

/* Counts the uses of one lock at one site. The drain reports what is new since it last looked. */
struct arena_tally {
	uint32_t ready;
	uint32_t site;
	uint64_t raw_site;
	uint32_t children[APPEND_CHILDREN];
	/* Address 0 stands for all the locks from one init site that have no tally of their own. */
	struct lock_identity lock;
	struct tally_sum acquisitions;
	struct tally_sum held_ticks;
	uint64_t failed_tries;
	uint64_t longest_ticks;
	uint32_t holds[TALLY_BUCKETS];
};

#define ORDER_GATES 3

/*
 * Records that one lock was taken while another was held. The members that can make such an order
 * harmless (the flags, @tid and @gates) are cleared as soon as one occurrence contradicts them.
 */
struct arena_order {
	uint32_t ready;
	uint32_t used; /* Set if the order has occurred since the drain last looked. */
	struct lock_identity held;
	struct lock_identity taken; /* It has a flag only if every occurrence had it. */
	uint32_t held_site;
	uint32_t stack;
	int32_t tid;                 /* 0 once a second thread has used this order. */
	uint64_t gates[ORDER_GATES]; /* Other locks that were held every time, or 0. */
	uint32_t children[APPEND_CHILDREN];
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
	uint32_t is_attached; /* The image was running already, so much of its past is unknown. */
	uint32_t is_outside;  /* Nothing is loaded in the process: only the sampler writes here. */
	uint32_t threads_started;
	uint32_t forks_pending; /* Children that have not reached the collector yet. */
	uint64_t lost[LOSS_CAUSES];

	/* Written by the drain. */
	alignas(CACHE_LINE) uint32_t passes;
	uint32_t detached;  /* The recording has ended, and no ring will be emptied again. */
	uint64_t heartbeat; /* The time of the latest pass, in ticks. */
	alignas(CACHE_LINE) uint32_t epoch;

	/* Each page that a new image touches slows its start, so these are on the first. */
	alignas(CACHE_LINE) struct arena_memory memory;
	struct arena_cpu cpu;

	alignas(CACHE_LINE) uint64_t launches_used[BITMAP_WORDS(ARENA_LAUNCHES)];
	uint64_t threads_used[BITMAP_WORDS(ARENA_THREADS)];
	uint64_t segments_used[BITMAP_WORDS(ARENA_SEGMENTS)];
	struct arena_extents extents;

	struct arena_module modules[ARENA_ALL_MODULES]; /* A module's id is its index plus one. */
	struct arena_bypass bypasses[ARENA_BYPASSES];
	struct arena_launch launches[ARENA_LAUNCHES];
	struct arena_tally tallies[FIRST_TALLIES];
	struct arena_order orders[FIRST_ORDERS];
	struct arena_file_holds file_holds;
	struct arena_heap heap;
	struct arena_calls calls;
	struct arena_threads lives;
	/* By tid % TID_SETS, the indices of slots plus one. A slot may since have a new thread. */
	uint16_t slots_by_tid[TID_SETS][TID_WAYS];
	struct arena_thread threads[FIRST_THREADS];
	/* Stacks and file paths. They are appended and never removed. */
	uint64_t words[ARENA_ALL_WORDS];
	alignas(4096) char segments[FIRST_SEGMENTS][SEGMENT_SIZE];
};

/* Identifies an arena's image. It is kept outside the arena, where the program cannot change it. */
struct image_identity {
	int32_t pid;
	int32_t parent;
	uint64_t started; /* In ticks. */
	char command[COMMAND_SIZE];
};

/* Returns the size of a struct arena_stack with @depth frames, in words. */
static inline size_t arena_stack_words(size_t depth)
{
	return sizeof(struct arena_stack) / 8 + depth + (depth + 3) / 4;
}

/* Whether @count words from @first on are all in the arena itself, or all in one extent. */
static inline bool arena_words_are_adjacent(uint64_t first, size_t count)
{
	return first < ARENA_ALL_WORDS
		       ? first + count <= ARENA_ALL_WORDS
		       : (first - ARENA_ALL_WORDS) % EXTENT_WORDS + count <= EXTENT_WORDS;
}

/* Returns the size of a memfd that has room for the arena and for so many extents. */
static inline size_t arena_file_size(size_t extents)
{
	return sizeof(struct arena) + -sizeof(struct arena) % getpagesize() + extents * EXTENT_SIZE;
}

/* Returns the end of the arena's last page. */
static inline char *arena_end(struct arena *arena)
{
	return (char *)arena + arena_file_size(0);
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

/* The process and the drain each have their own mappings of the slots that are in extents. */
typedef struct arena_thread *arena_slot_getter(const void *context, int index);

/* Returns the index of a thread's slot, or -1. */
static inline int arena_find_slot(const struct arena *arena, int32_t tid,
				  arena_slot_getter *slot_at, const void *context)
{
	const uint16_t *set = arena->slots_by_tid[(uint32_t)tid % TID_SETS];
	int found = -1;

	for (size_t way = 0; tid && way < TID_WAYS; way++) {
		int index = (CMM_LOAD_SHARED(set[way]) - 1) % ARENA_THREADS;

		if (index < 0)
			break;

		const struct arena_thread *slot = slot_at(context, index);

		/* A thread that has exited may still have its slot when its tid is used again. */
		if (CMM_LOAD_SHARED(slot->tid) == tid &&
		    (found < 0 || CMM_LOAD_SHARED(slot->state) == THREAD_LIVE))
			found = index;
	}
	return found;
}

/* Returns the index of the segment that has byte number @position of a ring. */
static inline size_t ring_segment(const struct ring *ring, uint64_t position)
{
	return CMM_LOAD_SHARED(ring->segments[position / SEGMENT_SIZE % RING_SEGMENTS]);
}
