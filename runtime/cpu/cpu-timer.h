/*
 * Runs a timer on each thread's CPU clock, for --cpu and for --calls=tick. Unless one of those is
 * in use, it changes nothing about signals or threads.
 *
 * The kernel checks these timers on its scheduler tick, and delivers the signal on the way back to
 * user code, so no system call is interrupted. If a thread cannot have a timer, its slot gives the
 * reason.
 */
#pragma once

#include <signal.h>

#include "runtime/core/thread.h"

/*
 * If this is set, the signal handler calls it with the thread's CPU time since the last call, and
 * the interrupted address. The thread has a slot, all signals are blocked and errno is preserved.
 * The guard is as the interrupted code left it. It is called at the rate of --cpu, or else on every
 * scheduler tick.
 */
extern WEFT_SHARED void (*weft_cpu_timer_on_tick)(uint64_t elapsed_ns, uintptr_t pc);

WEFT_SHARED void weft_cpu_timer_start(void);

/*
 * Starts the calling thread's timer, unless that has been tried in this image. The thread must have
 * a slot. It preserves errno, is not a cancellation point, and needs no guard.
 */
static inline void cpu_timer_ensure(void)
{
	if (caa_unlikely(weft_thread.timer_image != weft_thread.image))
		weft_cpu_timer_start();
}

/* Deletes the thread's timer until the next cpu_timer_ensure(). It is safe in the handler. */
WEFT_SHARED void weft_cpu_timer_stop(void);

/* This is only for `weft record`. In the drop-in, a session can ask for ticks at any time. */
static inline bool cpu_timer_is_wanted(void)
{
	return weft_runtime.settings.cpu_hz || weft_runtime.settings.calls == CALLS_TICK;
}

void cpu_timer_begin_image(void);

/* With --cpu, this gives the calling thread a slot, and so a timer. The guard must not be held. */
void cpu_timer_register_thread(void);

/* After an attach, this makes each existing thread register itself once it has run for a moment. */
void cpu_timer_register_all(void);

/* Deletes every thread's timer. The image must have ended. It is safe in the handler. */
void cpu_timer_stop_all(void);

/* Call this after anything that may have made glibc start a thread. See cpu_signal_take(). */
void cpu_timer_retake_signal(void);

void cpu_timer_end_thread(void);

/* Replaces sigaltstack(), because the signal must never arrive on a stack that is too small. */
WEFT_SHARED int weft_cpu_timer_switch_stack(const stack_t *stack, stack_t *old,
					    __typeof__(sigaltstack) *real_sigaltstack);

/*
 * Call these around the installation of the first seccomp filter, with weft_runtime.sandboxed
 * already set. They stop every timer, and restart them only if no filter was installed.
 */
WEFT_SHARED void weft_cpu_timer_before_sandbox(void);
WEFT_SHARED void weft_cpu_timer_after_sandbox(bool entered);
