/*
 * What the four drop-in libraries share in libweft-dropin.so, beside the runtime and the probes:
 * the drain's thread, and the care that liblttng-ust needs to live in somebody else's process.
 *
 * Every library wraps fork, exit, close and the like, so with several loaded one call comes
 * through here several times. Each function allows for that.
 */
#pragma once

#include <sched.h>
#include <signal.h>

#include "runtime/process.h"

/* dropin.c: the start and the end of a process image. */

/* Before an exec. Returns true if weft_dropin_resume() is due should it fail. */
WEFT_SHARED bool weft_dropin_pause(void);
WEFT_SHARED void weft_dropin_resume(void);

/* Ends the trace of this process, leaving no event half-written. */
WEFT_SHARED void weft_dropin_finish(void);

/* Before pthread_cancel. Returns false if the call is not to be made. */
WEFT_SHARED bool weft_dropin_allow_cancel(uintptr_t caller);

/* After a seccomp filter was installed. */
WEFT_SHARED void weft_dropin_stay_out_of_execs(void);

void dropin_begin_image(void);

/* False in a vfork child, and in a child whose fork ran no handlers. */
bool dropin_owns_process(void);

/* lttng.c: telling liblttng-ust's own activity from the program's. */

#define LTTNG_LIBRARIES 3

struct code_range {
	uintptr_t start;
	uintptr_t size;
};

extern WEFT_SHARED struct code_range weft_lttng_code[LTTNG_LIBRARIES];

static inline bool dropin_is_lttng(uintptr_t caller)
{
	for (size_t i = 0; i < LTTNG_LIBRARIES; i++) {
		if (caller - weft_lttng_code[i].start < weft_lttng_code[i].size)
			return true;
	}
	return false;
}

/* If the routine is one of liblttng-ust's, replaces it by one that mutes the thread first. */
WEFT_SHARED void weft_lttng_mute_own_thread(void *(**routine)(void *), void **argument);

void lttng_init(void);

/* The default mode for what a loaded library wraps, and off for the rest. */
struct settings lttng_loaded_helpers(void);

/* liblttng-ust's own definition of a function that the wrappers may also define. */
void *lttng_function(const char *name);

/* fork.c. Each begin or prepare has its end, in the parent and in the child. */

WEFT_SHARED void weft_fork_begin(void);
WEFT_SHARED void weft_fork_prepare(void);
WEFT_SHARED void weft_fork_parent_will_exit(void);
WEFT_SHARED void weft_fork_end(void);

/*
 * Around a fork that runs no handlers. It leaves libc's own locks as they were, so liblttng-ust
 * cannot start over in the child. The first returns the time, and the second @child.
 */
WEFT_SHARED uint64_t weft_fork_begin_untraced(void);
WEFT_SHARED long weft_fork_end_untraced(long child, uint64_t time);

/* Whether a clone with these flags is a fork, as far as memory and locks go. */
static inline bool fork_is_plain(long flags)
{
	return !(flags & (CLONE_VM | CLONE_VFORK | CLONE_SETTLS));
}

/* Around dl_iterate_phdr. Returns false if the call would hang liblttng-ust. */
WEFT_SHARED bool weft_fork_enter_module_list(void);
WEFT_SHARED void weft_fork_leave_module_list(void);

void fork_init(void);

/* descriptor.c: keeping liblttng-ust's descriptors out of the program's way. */

/* Returns a high number for a new descriptor of liblttng-ust's and closes the old one, or -1. */
WEFT_SHARED int weft_descriptor_move(int descriptor, int (*real_close)(int));

/* Always false when liblttng-ust itself asks. */
WEFT_SHARED bool weft_descriptor_is_lttngs(int descriptor);

/* The first of liblttng-ust's descriptors in a range, or -1. */
WEFT_SHARED int weft_descriptor_next(unsigned first, unsigned last);

/* Makes sure that liblttng-ust does not use this number. Fails if it will not let go in 2 s. */
WEFT_SHARED bool weft_descriptor_vacate(int descriptor);

/* Whether the caller is liblttng-ust, about to pause before it lets go of a wanted number. */
WEFT_SHARED bool weft_descriptor_must_hurry(void);

/* Around the program's closing or replacing of descriptors. */
WEFT_SHARED void weft_descriptor_begin_closing(void);
WEFT_SHARED void weft_descriptor_end_closing(void);

/* Around liblttng-ust's making of one. */
WEFT_SHARED void weft_descriptor_begin_opening(void);
WEFT_SHARED void weft_descriptor_end_opening(void);

/* signal.c: keeping the program's signal handlers out of tracepoints. */
bool dropin_is_rcu_reader(void);

WEFT_SHARED int weft_signal_set_action(int number, const struct sigaction *action,
				       struct sigaction *old,
				       __typeof__(sigaction) *real_sigaction);

/* After libc has installed a handler and returned @old. Returns what the program is to see. */
WEFT_SHARED sighandler_t weft_signal_adopt(int number, sighandler_t old);

/* drainer.c: the thread that drains the arena. */

void drainer_init(void);
bool drainer_start(void);

/* Changes when a session starts or resumes. */
uint32_t drainer_session_starts(void);

/* Drains one last time on the calling thread, and keeps the drainer out until drainer_release(). */
bool drainer_flush(bool exiting);
void drainer_release(void);
