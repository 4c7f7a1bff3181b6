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

#include "runtime/core/process.h"

/* dropin.c: the start and the end of a process image. */

/* Before an exec. Returns true if weft_dropin_resume() is due should it fail. */
WEFT_SHARED bool weft_dropin_pause(void);
WEFT_SHARED void weft_dropin_resume(void);

/* Ends the trace of this process, leaving no event half-written. */
WEFT_SHARED void weft_dropin_finish(void);

/* Before a signal kills the process: waits until no event is half-written, and lets none begin. */
void dropin_stop_for_fatal_signal(void);

/* If the stack is about to overflow, makes that happen before an event and not in its middle. */
void dropin_check_stack(void);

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

/* If the routine is liblttng-ust's, replaces it by one that mutes the thread, and returns true. */
WEFT_SHARED bool weft_lttng_mute_own_thread(void *(**routine)(void *), void **argument);

/* Set once liblttng-ust's constructor has run, and with it has read the environment. */
extern WEFT_SHARED bool weft_lttng_has_started;

/* Returns the value of an environment variable, or a lasting copy if liblttng-ust is the caller. */
WEFT_SHARED char *weft_lttng_keep_variable(char *value, uintptr_t caller);

/* Returns false if liblttng-ust lacks something that weft needs. */
bool lttng_init(void);

/* The default mode for what a loaded library wraps, and off for the rest. */
struct settings lttng_loaded_helpers(void);

/*
 * liblttng-ust's own definition of a function that the wrappers may also define. If it has none,
 * this says so on standard error and returns NULL.
 */
void *lttng_function(const char *name);

/* fork.c. Each begin or prepare has its end, in the parent and in the child. */

WEFT_SHARED void weft_fork_begin(void);
WEFT_SHARED void weft_fork_prepare(void);
WEFT_SHARED void weft_fork_parent_will_exit(void);
WEFT_SHARED void weft_fork_end(void);

/* The end of an ordinary fork that began at @time. Returns @child. */
WEFT_SHARED long weft_fork_end_traced(long child, uint64_t time);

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

/* True in a forked child until liblttng-ust has started over. Until then nothing is recorded. */
bool fork_child_is_starting(void);
void fork_count_missed_handler(void);

/* Returns false if liblttng-ust lacks one of its fork hooks. */
bool fork_init(void);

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

/* Blocks every signal in this thread, and stores the old mask in @before. */
void signal_block_all(sigset_t *before);

/* Blocks a signal in this thread and sends it again, with the same information. */
bool signal_send_again(int number, siginfo_t *info);

/* From the handler of a fatal signal. Returns true if it will come again when the guard is left. */
bool signal_defer_fatal(int number, siginfo_t *info, ucontext_t *context);

/* Takes the deferred signals out of a mask that the caller is about to install. */
void signal_take_deferred(sigset_t *mask);

/* fatal.c: letting no signal kill the process in the middle of an event. */

enum fatal_state {
	FATAL_NOT_CAUGHT,
	FATAL_CHANGING,
	FATAL_CAUGHT,
	FATAL_SKIPPED,
};

extern __attribute__((visibility("hidden"))) uint32_t fatal_state;

void fatal_catch_slow(void);
void fatal_restore_defaults(void);

/* Puts our handler in the place of each default action that kills, unless that has been done. */
static inline void fatal_catch(void)
{
	if (caa_unlikely(CMM_LOAD_SHARED(fatal_state) == FATAL_NOT_CAUGHT))
		fatal_catch_slow();
}

/* A child starts with the default actions, since no session may ever record it. */
static inline void fatal_begin_child(void)
{
	fatal_restore_defaults();
	fatal_state = FATAL_NOT_CAUGHT;
}

/* After a signal's action may have become the default. */
void fatal_catch_again(int number);

/* If the action is our handler, replaces it by what the program is to see. */
void fatal_hide_handler(int number, struct sigaction *action);

/* Whether our handler would take this signal, and the calling thread does not block it. */
WEFT_SHARED bool weft_fatal_is_caught(int number);

/* Before the first seccomp filter is installed. */
WEFT_SHARED void weft_fatal_before_sandbox(void);

/* background.c: letting the process end when only weft's and liblttng-ust's threads are left. */

/* From the thread that has started one of those. */
WEFT_SHARED void weft_background_thread_started(void);

/* What such a thread does in place of returning, since glibc would count its end. */
__attribute__((noreturn)) void background_never_return(void);

void background_begin_image(void);

/* Before a thread of the program ends by the exit system call. */
WEFT_SHARED void weft_background_before_raw_exit(int status);

/* Ends the process if the program's threads have all gone, and glibc could not know. */
void background_exit_if_alone(void);

/* drainer.c: the thread that drains the arena. */

void drain_thread_init(void);
bool drain_thread_start(void);

/* Changes when a session starts or resumes. */
uint32_t drain_thread_session_starts(void);

/* What classic_count_probes() returned at that moment. */
unsigned drain_thread_probes_at_last_start(void);

/* Makes the trace say that the sessions were away for a while. */
void drain_thread_note_gap(void);

/* Keeps the drainer out until drain_thread_unlock(). Fails if it does not stop within a second. */
bool drain_thread_lock(void);

/* The same, and then drains one last time on the calling thread. */
bool drain_thread_lock_and_flush(bool exiting);
void drain_thread_unlock(void);
