/*
 * Manages the signal that the CPU timers send, and the stack on which it is handled.
 *
 * It is the signal that glibc reserves for making all threads change their user id. glibc does not
 * let a program block it, wait for it or set its action. So the program keeps every signal that it
 * can use, and a thread that blocks them all is still sampled. When glibc sends the signal itself,
 * it is passed on to glibc's handler.
 *
 * A thread that has no alternate signal stack is given one, because its ordinary stack may be a
 * coroutine's or nearly full. That stack is hidden from the program.
 */
#pragma once

#include <signal.h>

#include "runtime/core/process.h"

#define CPU_SIGNAL (__SIGRTMIN + 1)

/* This is glibc's other name for sigaction(), which no wrapper or sanitizer intercepts. */
int __sigaction(int number, const struct sigaction *action, struct sigaction *old);

/*
 * Installs @handler, which is then called for each expiry of a timer with all signals blocked.
 * glibc installs its own handler when the process starts its second thread, so call this again
 * after that. It fails if glibc does not reserve the signal.
 */
bool cpu_signal_take(void (*handler)(const siginfo_t *info, ucontext_t *context));

/* Makes sure that the calling thread has a stack with room for the handler, or says why not. */
enum cpu_obstacle cpu_signal_prepare_stack(void);
void cpu_signal_release_stack(void);

/* Call this if a handler has prepared the stack. The kernel would undo that when it returns. */
void cpu_signal_keep_stack(ucontext_t *context);

/* Returns whether the running handler has enough stack left to unwind. */
bool cpu_signal_has_room(const ucontext_t *context);

/* Returns CPU_SAMPLE_FRAMES words of scratch space for the handler. The stack must be prepared. */
uintptr_t *cpu_signal_frames(void);

/* Edits a result of sigaltstack(), so that weft's own stack appears as no stack at all. */
void cpu_signal_hide_stack(stack_t *stack);

/*
 * Replaces sigaction(). A small alternate stack has no room for CPU_SIGNAL's handler on top of the
 * program's. So once any thread has such a stack, SA_ONSTACK handlers also block CPU_SIGNAL.
 */
int cpu_signal_set_action(int number, const struct sigaction *action, struct sigaction *old,
			  __typeof__(sigaction) *real_sigaction);
