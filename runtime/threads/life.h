/*
 * Records the start and the end of each of the program's threads, with the kernel's counters at
 * those moments. The sampler cannot do that from outside, because a thread may come and go between
 * two of its looks.
 *
 * Every function keeps errno, and does nothing unless the settings ask for all waits.
 */
#pragma once

#include "runtime/core/thread.h"

/* What a new thread learns from its creator. */
struct thread_birth {
	uint64_t time;
	uintptr_t routine;
	int32_t creator;
	uint32_t image; /* 0 if the thread is not to be followed. */
};

/* The creator calls this first. Either the new thread calls weft_life_begin(), or it cancels. */
WEFT_SHARED struct thread_birth weft_life_announce(uintptr_t routine);
WEFT_SHARED void weft_life_begin(const struct thread_birth *birth);
WEFT_SHARED void weft_life_cancel(const struct thread_birth *birth);

/*
 * Reads the first counters of an image that is about to greet the collector. That often costs the
 * thread its CPU, and the time would be unexplained if they were read afterwards.
 */
void life_prepare_image(void);

/* These are the hooks of struct process_hooks. The second is for threads that no wrapper began. */
void life_begin_image(void);
void life_ensure(void);
void life_end(void);

/* These read the last counters of every thread. They are safe in a handler and a vfork child. */
WEFT_SHARED void weft_life_before_exec(void);
WEFT_SHARED void weft_life_before_exit(void);

/* Reads the running time of every other thread, and returns how many there are. */
unsigned life_poll_clocks(void);
