/*
 * The interface of libweft-dropin.so, which the four drop-in libraries share. Beside the runtime
 * and the probes, it has the drain thread, and the code that keeps liblttng-ust from harming the
 * program.
 *
 * Each of the four libraries wraps fork(), _exit(), close() and the like. With several loaded, one
 * call of the program comes through here several times, and each function allows for that.
 */
#pragma once

#include <sched.h>
#include <signal.h>

#include "runtime/core/process.h"

/* dropin.c starts and ends each process image. */

/* Stops events before an exec. If it returns true and the exec fails, call weft_dropin_resume(). */
WEFT_SHARED bool weft_dropin_pause(void);
WEFT_SHARED void weft_dropin_resume(void);

/* Ends the trace of this process, leaving no event half-written. */
WEFT_SHARED void weft_dropin_finish(void);

/* Before a signal kills the process, this waits for unfinished events and blocks new ones. */
void dropin_stop_for_fatal_signal(void);

/* Touches the stack that an event needs, so that an overflow cannot leave it half-written. */
void dropin_check_stack(void);

/* Call it before pthread_cancel(). Returns false if the real call must be skipped. */
WEFT_SHARED bool weft_dropin_allow_cancel(uintptr_t caller);

/* Keeps the drop-in out of later programs. Call it once a seccomp filter has been installed. */
WEFT_SHARED void weft_dropin_stay_out_of_execs(void);

void dropin_begin_image(void);

/* Returns false in a vfork child, and in a child whose fork ran no handlers. */
bool dropin_owns_process(void);

/* lttng.c tells liblttng-ust's own activity from the program's. */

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

/* This is set once liblttng-ust's constructor has run, and so has read the environment. */
extern WEFT_SHARED bool weft_lttng_has_started;

/* Returns the value of an environment variable, or a lasting copy if liblttng-ust is the caller. */
WEFT_SHARED char *weft_lttng_keep_variable(char *value, uintptr_t caller);

/* Returns false if liblttng-ust lacks something that weft needs. */
bool lttng_init(void);

/* Returns the default mode for each subject whose library is loaded, and off for the others. */
struct settings lttng_loaded_helpers(void);

/* Returns liblttng-ust's own definition, never a wrapper. Warns and returns NULL if it has none. */
void *lttng_function(const char *name);

/* fork.c takes liblttng-ust through a fork. */

/*
 * A wrapper calls weft_fork_begin(). A fork handler calls weft_fork_prepare(), which also takes
 * liblttng-ust's locks. Each call is matched by weft_fork_end(), in the parent and in the child.
 */
WEFT_SHARED void weft_fork_begin(void);
WEFT_SHARED void weft_fork_prepare(void);
WEFT_SHARED void weft_fork_parent_will_exit(void);
WEFT_SHARED void weft_fork_end(void);

/* Ends an ordinary fork that began at @time, and records the launch. Returns @child. */
WEFT_SHARED long weft_fork_end_traced(long child, uint64_t time);

/*
 * These bracket a fork that runs no handlers. Such a fork leaves libc's own locks as they were, so
 * liblttng-ust cannot restart in the child. The first returns the time, and the second @child.
 */
WEFT_SHARED uint64_t weft_fork_begin_untraced(void);
WEFT_SHARED long weft_fork_end_untraced(long child, uint64_t time);

/* Whether a clone with these flags is a fork, as far as memory and locks go. */
static inline bool fork_is_plain(long flags)
{
	return !(flags & (CLONE_VM | CLONE_VFORK | CLONE_SETTLS));
}

/* These bracket dl_iterate_phdr(). The first returns false if the call would hang liblttng-ust. */
WEFT_SHARED bool weft_fork_enter_module_list(void);
WEFT_SHARED void weft_fork_leave_module_list(void);

/* Whether this is a forked child that cannot record, because liblttng-ust has not restarted. */
bool fork_child_is_starting(void);
void fork_count_missed_handler(void);

/* Returns false if liblttng-ust lacks one of its fork hooks. */
bool fork_init(void);

/* descriptor.c keeps liblttng-ust's descriptors out of the program's way. */

/* Moves a new descriptor of liblttng-ust's to a high number. Returns that number, or -1. */
WEFT_SHARED int weft_descriptor_move(int descriptor, int (*real_close)(int));

/* Always returns false when liblttng-ust itself asks. */
WEFT_SHARED bool weft_descriptor_is_lttngs(int descriptor);

/* Returns the first of liblttng-ust's descriptors in the range, or -1. */
WEFT_SHARED int weft_descriptor_next(unsigned first, unsigned last);

/* Makes liblttng-ust give up this number if it has it. Fails if that takes more than 2 s. */
WEFT_SHARED bool weft_descriptor_vacate(int descriptor);

/* Whether this is a thread of liblttng-ust, and must not pause because a dup2() waits for it. */
WEFT_SHARED bool weft_descriptor_must_hurry(void);

/* These bracket a call in which the program closes or replaces descriptors. */
WEFT_SHARED void weft_descriptor_begin_closing(void);
WEFT_SHARED void weft_descriptor_end_closing(void);

/* These bracket the code in which liblttng-ust opens a descriptor and moves it. */
WEFT_SHARED void weft_descriptor_begin_opening(void);
WEFT_SHARED void weft_descriptor_end_opening(void);

/* rcu-reader.c */

/* These bracket a fork. The kernel wipes the child's counts. */
void rcu_reader_before_fork(void);
void rcu_reader_after_fork_in_parent(void);

/* signal.c keeps the program's signal handlers out of tracepoints. */
/* Whether the thread is registered with liblttng-ust's RCU, as it is after its first event. */
bool dropin_is_rcu_reader(void);

/* Acts like sigaction(), but puts the drop-in's handler in front of the program's. */
WEFT_SHARED int weft_signal_set_action(int number, const struct sigaction *action,
				       struct sigaction *old,
				       __typeof__(sigaction) *real_sigaction);

/* Wraps the handler that libc has just put in place of @old. Returns @old as the program set it. */
WEFT_SHARED sighandler_t weft_signal_adopt(int number, sighandler_t old);

/* Blocks every signal in this thread, and stores the old mask in @before. */
void signal_block_all(sigset_t *before);

/* Blocks a signal in this thread and sends it again, with the same information. */
bool signal_send_again(int number, siginfo_t *info);

/* For the handler of a fatal signal. Returns true if the signal is put off until guard_leave(). */
bool signal_defer_fatal(int number, siginfo_t *info, ucontext_t *context);

/* Unblocks the deferred signals in a mask that the caller is about to install. */
void signal_take_deferred(sigset_t *mask);

/* fatal.c keeps signals from killing the process in the middle of an event. */

enum fatal_state {
	FATAL_NOT_CAUGHT,
	FATAL_CHANGING,
	FATAL_CAUGHT,
	FATAL_SKIPPED,
};

extern __attribute__((visibility("hidden"))) uint32_t fatal_state;

void fatal_catch_slow(void);
void fatal_restore_defaults(void);

/* Installs our handler in place of each default action that kills, unless that has been done. */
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

/* Installs our handler again if the signal's action has gone back to the default. */
void fatal_catch_again(int number);

/* If @action is our handler, replaces it by the default action that the program expects. */
void fatal_hide_handler(int number, struct sigaction *action);

/* Whether our handler would take this signal, and the calling thread does not block it. */
WEFT_SHARED bool weft_fatal_is_caught(int number);

/* Restores the default actions. Call it before the first seccomp filter is installed. */
WEFT_SHARED void weft_fatal_before_sandbox(void);

/* background.c lets the process end when only weft's and liblttng-ust's threads are left. */

/* A thread calls this after it has started a background thread. */
WEFT_SHARED void weft_background_thread_started(void);

/* A background thread calls this first. It mutes the thread, and marks it as not the program's. */
void background_begin_thread(void);
bool background_has_thread(int32_t tid);

/* A background thread calls this instead of returning, because glibc would count its end. */
__attribute__((noreturn)) void background_never_return(void);

void background_begin_image(void);

/* Call it before a thread of the program ends by the exit system call. */
WEFT_SHARED void weft_background_before_raw_exit(int status);

/* Ends the process if all of the program's threads have ended and glibc has not noticed. */
void background_exit_if_alone(void);

/* drain-thread.c runs the thread that drains the arena. */

void drain_thread_init(void);
bool drain_thread_start(void);

/* Counts the times that a session has started or resumed. */
uint32_t drain_thread_session_starts(void);

/* Returns what classic_count_probes() gave at the last of those times. */
unsigned drain_thread_probes_at_last_start(void);

/* Records in the trace that no session was listening for a while. */
void drain_thread_note_gap(void);

/* Keeps the drain thread out until drain_thread_unlock(). Fails if that takes over a second. */
bool drain_thread_lock(void);

/* Does the same, and then drains one last time on the calling thread. */
bool drain_thread_lock_and_flush(bool exiting);
void drain_thread_unlock(void);
