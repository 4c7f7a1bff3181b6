/*
 * The sampler looks at the recorded processes' threads from outside, about every 10 ms. It reads
 * the kernel's counters of running and runnable time, and finds the stack of each thread that is
 * blocked where no wrapper sees it. It needs no root, and never stops or signals a thread.
 *
 * It runs in the collector, or with -p in `weft record` itself. It emits nothing: what it sees goes
 * to each process's arena (see weft/threads.h), and the drain makes events of that.
 *
 * It keeps to a budget of CPU time, and looks less often if there is more to see than that allows.
 * A program has one sampler, which it starts once.
 */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "weft/arena.h"

typedef struct SampledProcess SampledProcess;

/* @folder is the one in which the collector is installed. */
void sampler_start(const char *folder);
void sampler_stop(void);

/* Adds an image whose arena is mapped here. Returns NULL if /proc cannot be used. */
SampledProcess *sampler_add(pid_t pid, struct arena *arena);

/* Says that the process which was added with @arena has nothing loaded, and does not map it. */
void sampler_note_outside(const struct arena *arena);

/* @process may be NULL. Call this before its arena is unmapped. */
void sampler_remove(SampledProcess *process);

/* Adds and removes drop-in processes so as to match @pids, an array of pid_t. */
void sampler_follow(const GArray *pids);

/* Makes a round if one is due. It takes a few milliseconds at most. */
void sampler_run(void);

/*
 * If all of the process's threads are blocked, and were a moment ago, this returns since when
 * that has been known. Otherwise it returns 0. @process may be NULL.
 */
uint64_t sampler_still_since(const SampledProcess *process);

/* Returns how long a process that is still can go without a round. */
uint64_t sampler_rest_ns(const SampledProcess *process);

/* Returns a drop-in process that the system has not let the sampler reach, or 0. */
pid_t sampler_find_forbidden(void);
