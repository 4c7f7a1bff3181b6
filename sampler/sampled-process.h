/* The sampler's state for one process and its threads. */
#pragma once

#include "sampler/proc-files.h"
#include "sampler/process-stacks.h"
#include "sampler/sampler.h"

struct sampled_thread {
	pid_t tid;         /* As our /proc shows it. */
	int32_t inner_tid; /* As the process knows it. It is 0 until the status has been read. */
	Descriptor schedstat_file;
	struct schedstat schedstat;
	uint64_t changed_at;     /* When @schedstat was first seen to have these values. */
	uint64_t checked_at;     /* When it was last seen to have them. */
	uint64_t runnable_since; /* When it was first seen to be runnable with them, or 0. */
	uint64_t status_at;
	uint64_t look_at; /* It is in a wrapped wait, which is unwound if it lasts until then. */
	bool is_settled;  /* It is blocked, and there is nothing to add until it runs again. */
	bool is_ignored;  /* It has exited but is still listed, or it is the drop-in's own. */
	/* In an attached process: the futex call that it is blocked in, and the lock that it is
	 * for. */
	struct blocked_position futex_call;
	struct sampled_lock lock;
};

struct SampledProcess {
	pid_t pid;
	Descriptor tasks; /* The folder /proc/PID/task. */
	struct arena_link link;
	struct process_stacks stacks;
	GPtrArray *threads;
	GHashTable *by_tid;
	unsigned cursor; /* The thread with which the next round begins. */

	bool has_clock;
	clockid_t clock; /* The process's CPU clock. */
	uint64_t clock_ns;
	uint64_t clock_read_at;
	uint64_t moved_at; /* When that clock was last seen to have moved. */
	bool is_still;     /* Every thread is settled, and has been checked since then. */
	uint64_t still_since;
	bool needs_listing;

	bool is_forbidden;     /* With -p, this says that not even its arena can be reached. */
	uint64_t next_attempt; /* Until this time, it is left alone. */
	uint64_t limits_at;
};

/* sampled-thread.c. Adds a sample if there is news. Returns false if the thread has gone. */
bool sampled_thread_check(SampledProcess *process, struct sampled_thread *thread);

/* sampled-process.c */

SampledProcess *sampled_process_new(pid_t pid, struct arena *arena);
void sampled_process_free(SampledProcess *process);

/* Returns how long to wait between two readings of the process's CPU clock. */
static inline uint64_t sampled_process_clock_interval(const SampledProcess *process)
{
	return process->threads->len * CPU_CLOCK_INTERVAL_PER_THREAD_NS;
}

/* Checks the threads that may have news, or as many of them as it can until @deadline. */
void sampled_process_visit(SampledProcess *process, uint64_t deadline);
