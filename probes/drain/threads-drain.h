/*
 * The drain's view of each thread's life. It merges what a thread says of itself with what the
 * sampler saw (see weft/threads.h), and keeps the latest of it, so that each epoch can repeat it.
 *
 * Threads are found by their ids and not by their slots, because many never have a slot.
 */
#pragma once

#include "weft/record.h"
#include "weft/threads.h"

/* There is room for as many threads that only the sampler knows as for those that have a life. */
#define FOLLOWED_THREADS (ARENA_LIVES + 8192)
#define FOLLOWED_BUCKETS 4096

struct drain;

extern const struct drain_subject threads_drain;

/* A stretch off the CPU that the sampler has seen, and that may still go on. */
struct sampled_block {
	uint64_t since; /* 0 if there is none. */
	uint64_t emitted_until;
	uint64_t waker_key;
	uint32_t stack;
	uint8_t kind;
	uint8_t flags;
	bool is_in_call; /* It is a wrapped call or a lock's wait, with events of its own. */
	char object[SAMPLE_OBJECT_SIZE];
};

struct followed_thread {
	int32_t tid;
	uint16_t next;   /* The next thread in the same bucket, plus one. */
	bool has_life;   /* It has an entry in the arena. Otherwise only the sampler has seen it. */
	bool is_started; /* Its start has been emitted. */
	int32_t creator;
	uint32_t routine;
	uint64_t began;
	uint64_t latest;    /* The time of its latest event, which no later one may precede. */
	uint64_t confirmed; /* The last time at which @clocks were found to be unchanged. */
	uint64_t gone_at;   /* When the sampler found that it had exited, or 0. */
	struct thread_clocks clocks;
	char name[THREAD_NAME_SIZE];
	struct sampled_block block;
	/* For these two, see sampled-waits.h. The lock's address is 0 if there is no such wait. */
	struct record wait;
	uint64_t ring_head;
};

struct emitted_limits {
	uint32_t epoch;
	uint32_t cpus;
	uint32_t quota;
	uint64_t throttled_ns;
};

struct drain_threads {
	bool is_on;
	bool has_changes; /* This pass has to look at the lives. */
	uint64_t on_since;
	uint64_t extended_at;        /* When the open blocks were last emitted. */
	uint64_t next_clock_reading; /* For the CPU clock of the whole process. */
	uint32_t changes;
	uint32_t tail;
	uint32_t blocks_open;
	uint32_t waits_open; /* For these two, see sampled-waits.h. */
	uint64_t deadlock_signature;
	uint32_t unstarted;
	uint32_t obstacle_epoch;
	struct sampler_status sampler; /* As it was at the start of the pass. */
	struct emitted_limits limits;
	bool (*is_background)(int32_t tid);

	/* A sample may arrive after its thread's end. It must not bring the thread back. */
	struct {
		int32_t tid;
		uint32_t second;
	} ended[FOLLOWED_BUCKETS];
	uint64_t lives_ending[BITMAP_WORDS(ARENA_LIVES)];
	uint16_t by_life[ARENA_LIVES]; /* This and the next hold an index plus one. */
	uint16_t buckets[FOLLOWED_BUCKETS];
	uint64_t used[BITMAP_WORDS(FOLLOWED_THREADS)];
	struct followed_thread threads[FOLLOWED_THREADS];
};

#define for_each_followed(thread, drain)                                                       \
	bitmap_for_each(thread##_index, (drain)->lives.used, FOLLOWED_THREADS)                 \
		for (struct followed_thread *thread = &(drain)->lives.threads[thread##_index]; \
		     thread; thread = NULL)

/* threads-drain.c */

/* Call this before the rings are read, so that a thread's start comes before its other events. */
void threads_drain_begin_pass(struct drain *drain);

/* Emits the end of each thread, for a process that has exited. */
void threads_drain_finish(struct drain *drain);

/* Emits the name that the program has just given to a thread, and keeps it for later epochs. */
void threads_drain_rename(struct drain *drain, int32_t tid, const char *name);

/*
 * These return what the sampler found for a wrapped call that is open since @since_ns: a stack that
 * is defined in this epoch or STACK_ID_NONE, and the name of the call's object or NULL.
 */
uint32_t threads_drain_open_stack(struct drain *drain, int32_t tid, uint64_t since_ns);
const char *threads_drain_open_object(struct drain *drain, int32_t tid, uint64_t since_ns);

/* followed-thread.c. Its events are emitted only while all waits are recorded. */

struct followed_thread *followed_thread_find(struct drain *drain, int32_t tid);

/* Returns NULL if the table is full. */
struct followed_thread *followed_thread_add(struct drain *drain, int32_t tid, uint64_t began);

/* Emits the thread's start and all that is known of it now. Each epoch does so again. */
void followed_thread_describe(struct drain *drain, struct followed_thread *thread);

/* @name has THREAD_NAME_SIZE bytes, and need not end in a NUL. An empty one is ignored. */
void followed_thread_rename(struct drain *drain, struct followed_thread *thread, const char *name);

/* Emits the counters if they have changed. */
void followed_thread_update(struct drain *drain, struct followed_thread *thread, uint64_t time,
			    const struct thread_clocks *clocks);

void followed_thread_block(struct drain *drain, struct followed_thread *thread,
			   const struct thread_sample *sample);

/* Notes that the thread's block, if it has one, has lasted until @time at least. */
void followed_thread_extend(struct drain *drain, struct followed_thread *thread, uint64_t time);
void followed_thread_unblock(struct drain *drain, struct followed_thread *thread);

/* Emits the thread's end, and forgets the thread. */
void followed_thread_end(struct drain *drain, struct followed_thread *thread, uint64_t time);
