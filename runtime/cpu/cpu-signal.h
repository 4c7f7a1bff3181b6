/*
 * The signal that the CPU timers send, and the stack that it arrives on.
 *
 * It is the one that glibc keeps for making all threads change their user id. glibc lets no program
 * block it, wait for it or set its action, so the program keeps every signal that it can name, and
 * a thread that blocks them all is still reached. glibc's own uses are passed on to its handler.
 *
 * Each thread gets an alternate stack, unless it has one, since its ordinary stack may be a
 * coroutine's or nearly full. The program is not shown that stack.
 */
#pragma once

#include <signal.h>

#include "runtime/core/process.h"

#define CPU_SIGNAL (__SIGRTMIN + 1)

/*
 * Has @handler called for each expiry of a timer, with all signals blocked. glibc takes the signal
 * back when the process starts its second thread, so this has to be repeated after that. Fails
 * with a glibc that does not keep the signal for itself.
 */
bool cpu_signal_take(void (*handler)(const siginfo_t *info, const ucontext_t *context));

/* Makes sure that the calling thread has a stack with room for the handler, or says why not. */
enum cpu_obstacle cpu_signal_prepare_stack(void);
void cpu_signal_release_stack(void);

/* Whether the running handler has the stack for an unwind. */
bool cpu_signal_has_room(const ucontext_t *context);

/* CPU_SAMPLE_FRAMES words that are the handler's alone, once the stack is prepared. */
uintptr_t *cpu_signal_frames(void);

/* Turns what the kernel says of the alternate stack into what the program is to see. */
void cpu_signal_hide_stack(stack_t *stack);

/*
 * Stands in for sigaction(). A small alternate stack has no room for our signal on top of the
 * program's, so once there is one, the handlers that run there block ours.
 */
int cpu_signal_set_action(int number, const struct sigaction *action, struct sigaction *old,
			  __typeof__(sigaction) *real_sigaction);
