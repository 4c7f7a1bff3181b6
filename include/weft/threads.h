/*
 * The part of the arena that says when each thread began and ended, and how it spent the time
 * between.
 *
 * It has two writers. A thread describes its own start and end in a struct arena_life. The sampler
 * (see sampler/sampler.h) looks at the threads from another process, and puts what it sees in a
 * queue. The drain merges the two.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <urcu/arch.h>
#include <urcu/system.h>

#include "weft/bitmap.h"
#include "weft/clock.h"
#include "weft/format.h"

#define ARENA_LIVES 32768

/* The sampler keeps its stacks and modules at the end of the arena's tables for those. */
#define SAMPLER_WORDS (1 << 19)
#define SAMPLER_MODULES 256
#define SAMPLER_QUEUE_SIZE 256

/* A sampler that has not shown itself for this long is taken to be gone. */
#define SAMPLER_SILENCE_NS NS_PER_S

#define SAMPLE_OBJECT_SIZE 160

/* The kernel's counters for a thread. They begin at its start, and go on across exec. */
struct thread_clocks {
	uint64_t running;
	uint64_t runnable;
	uint64_t switches; /* The voluntary ones. */
	uint32_t known;    /* Of enum thread_clock. */
};

#define THREAD_CLOCKS_ALL (THREAD_CLOCK_RUNNING | THREAD_CLOCK_RUNNABLE | THREAD_CLOCK_SWITCHES)

/* There is room in this for the three numbers of /proc/PID/task/TID/schedstat. */
#define SCHEDSTAT_SIZE 64

struct schedstat {
	uint64_t running;  /* While the thread runs, this grows only at each tick of the kernel. */
	uint64_t runnable; /* This grows only when the thread gets a CPU. */
	uint64_t runs;     /* How often it has got one. It stays 0 if the kernel does not count. */
};

static inline struct schedstat schedstat_parse(const char *text)
{
	uint64_t numbers[3] = { 0 };

	for (size_t i = 0; i < 3 && *text; text++) {
		if (*text >= '0' && *text <= '9')
			numbers[i] = numbers[i] * 10 + (*text - '0');
		else
			i++;
	}
	return (struct schedstat){ numbers[0], numbers[1], numbers[2] };
}

/* Counters that were read inside the process. Only one thread at a time may write them. */
struct clock_reading {
	uint32_t version; /* It is odd during a write, and 0 before the first. */
	uint64_t time;    /* In ticks. */
	struct thread_clocks clocks;
};

static inline void clock_reading_write(struct clock_reading *shared, uint64_t time,
				       const struct thread_clocks *clocks)
{
	uint32_t version = shared->version | 1;

	CMM_STORE_SHARED(shared->version, version);
	/* These pair with the barriers in clock_reading_copy(). */
	cmm_smp_wmb();
	shared->time = time;
	shared->clocks = *clocks;
	cmm_smp_wmb();
	CMM_STORE_SHARED(shared->version, version + 1);
}

/* Fails if there is no reading, or if it is being written. */
static inline bool clock_reading_copy(const struct clock_reading *shared,
				      struct clock_reading *copy)
{
	uint32_t version = CMM_LOAD_SHARED(shared->version);

	cmm_smp_rmb();
	*copy = *shared;
	cmm_smp_rmb();
	return version && version % 2 == 0 && CMM_LOAD_SHARED(shared->version) == version;
}

enum life_state {
	LIFE_UNWRITTEN,
	LIFE_BEGUN,
	LIFE_ENDED, /* The drain emits the end, then clears and releases the entry. */
};

/* A thread has one of these even if it never needs a slot. */
struct arena_life {
	uint32_t state;
	int32_t tid;
	int32_t creator;    /* 0 if it is unknown. */
	uint32_t routine;   /* A stack id. */
	int32_t polled_tid; /* The thread that @polled is about. */
	char name[THREAD_NAME_SIZE];
	struct clock_reading first;  /* Its time is the thread's start. */
	struct clock_reading own;    /* The thread writes this when it exits or calls exec. */
	struct clock_reading polled; /* Another thread of the process writes this. */
};

enum sample_flag {
	/* The thread has run since its last sample, so a block that was seen before is over. */
	SAMPLE_HAS_RUN = 1 << 0,
	SAMPLE_BLOCKED = 1 << 1, /* It is blocked now. The kind, stack and object say where. */
	SAMPLE_GONE = 1 << 2,    /* It has exited, and there are no counters. */
	SAMPLE_IN_CALL = 1 << 3, /* It is blocked in a wrapper, which records the wait. */
};

/* A lock or a thread that a thread waits for in a call that no wrapper has seen. */
struct sampled_lock {
	uint64_t address; /* It is 0 if there is none. */
	int32_t holder;
	uint32_t module;
	uint8_t kind;
	uint8_t flags;
};

/* What the sampler saw of one thread. Its times are nanoseconds of CLOCK_MONOTONIC. */
struct thread_sample {
	uint64_t time;
	uint64_t unchanged_until; /* The last time at which the previous sample still held. */
	uint64_t waker_key;       /* For a pipe, what its other end stamps; see weft/wakers.h. */
	struct thread_clocks clocks;
	struct sampled_lock lock;
	int32_t tid; /* In the process's own pid namespace. */
	uint32_t stack;
	uint8_t flags;
	uint8_t kind;
	char name[THREAD_NAME_SIZE]; /* It is empty if it was not read. */
	char object[SAMPLE_OBJECT_SIZE];
};

/* The sampler writes all of this at once, after the samples, stacks and modules that it counts. */
struct sampler_status {
	uint64_t owner; /* A random number. A process has one sampler, even with two recordings. */
	uint64_t heartbeat;
	uint64_t checked_until; /* Each thread's latest sample still held at this time. */
	uint64_t throttled_ns;  /* This and the next two are as in weft:cpu_limits. */
	uint32_t cpus;
	uint32_t quota;
	uint32_t obstacle; /* An enum look_obstacle. */
	uint32_t words_used;
	uint32_t modules_used;
	uint32_t head; /* The number of samples written so far. */
};

struct arena_threads {
	/* Written by the process. */
	uint32_t are_followed; /* The settings ask for all waits. */
	uint32_t sandboxed;    /* The threads can no longer read their own counters. */
	uint32_t cpus;         /* How many the process was allowed at its start. */
	uint32_t starting;     /* Threads that have been created, but have no life yet. */
	uint32_t changes;      /* It grows after each change to a life. */
	uint64_t exit_time;    /* When the process began to exit, in ticks, or 0. */

	uint32_t tail; /* The number of samples that the drain has read. */
	struct sampler_status sampler;

	uint64_t lives_used[BITMAP_WORDS(ARENA_LIVES)];
	struct thread_sample samples[SAMPLER_QUEUE_SIZE];
	struct arena_life lives[ARENA_LIVES];
};
