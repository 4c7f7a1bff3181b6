/*
 * A timer on each thread's CPU clock, for CPU samples and for the calls' tick mode. Until one of
 * those asks for it, nothing about signals or threads is touched.
 *
 * The kernel looks at these timers on its scheduler tick and signals on the way back to user code,
 * so no system call is cut short. A thread that can have no timer says why in its slot.
 */
#pragma once

#include <signal.h>

#include "runtime/core/thread.h"

/*
 * If set, the signal handler calls it with the CPU time since the last call on this thread, and the
 * interrupted address. The thread has a slot, all signals are blocked and errno is kept; the guard
 * is as the interrupted code left it. With --cpu it is called at that rate, or else on every tick.
 */
extern WEFT_SHARED void (*weft_cpu_timer_on_tick)(uint64_t elapsed_ns, uintptr_t pc);

WEFT_SHARED void weft_cpu_timer_start(void);

/*
 * Makes sure that the calling thread's timer runs, if it can; also in a forked child. The thread
 * must have a slot. It keeps errno, is no cancellation point, and needs no guard.
 */
static inline void cpu_timer_ensure(void)
{
	if (caa_unlikely(weft_thread.timer_image != weft_thread.image))
		weft_cpu_timer_start();
}

/* Ends the calling thread's timer until the next cpu_timer_ensure(). Safe in the tick's handler. */
WEFT_SHARED void weft_cpu_timer_stop(void);

/* For `weft record`. The drop-in's sessions may ask for ticks at any time. */
static inline bool cpu_timer_is_wanted(void)
{
	return weft_runtime.settings.cpu_hz || weft_runtime.settings.calls == CALLS_TICK;
}

void cpu_timer_begin_image(void);

/* With --cpu: gives the calling thread a slot, and with it a timer. Guard not held. */
void cpu_timer_register_thread(void);

/* After a call in which glibc may have started a thread by itself. */
void cpu_timer_retake_signal(void);

void cpu_timer_end_thread(void);

/* Stands in for sigaltstack(), since the signal must never arrive on a stack that is too small. */
WEFT_SHARED int weft_cpu_timer_switch_stack(const stack_t *stack, stack_t *old,
					    __typeof__(sigaltstack) *real_sigaltstack);

/* Around the first seccomp filter, once weft_runtime.sandboxed is set. No timer outlives it. */
WEFT_SHARED void weft_cpu_timer_before_sandbox(void);
WEFT_SHARED void weft_cpu_timer_after_sandbox(bool entered);
