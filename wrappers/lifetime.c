/*
 * Only the drop-in has these wrappers. liblttng-ust keeps threads, locks and half-written events in
 * the process. So the drop-in has to know when threads are cancelled, and when the process forks.
 */
#include "wrappers/backend.h"
#include "wrappers/glibc/real.h"

WEFT_EXPORT int pthread_cancel(pthread_t thread)
{
	return weft_dropin_allow_cancel(CALLER()) ? REAL(pthread_cancel)(thread) : 0;
}

WEFT_EXPORT pid_t fork(void)
{
	uint64_t time = process_now();

	weft_fork_begin();
	return weft_fork_end_traced(REAL(fork)(), time);
}

WEFT_EXPORT pid_t _Fork(void)
{
	uint64_t time = weft_fork_begin_untraced();

	return weft_fork_end_untraced(REAL(_Fork)(), time);
}

struct clone_start {
	int (*routine)(void *);
	void *argument;
};

static int run_cloned(void *start_pointer)
{
	struct clone_start *start = start_pointer;

	weft_fork_end();
	return start->routine(start->argument);
}

WEFT_EXPORT int clone_wrapper(int (*routine)(void *), void *stack, int flags, void *argument,
			      pid_t *parent_tid, void *tls, pid_t *child_tid) __asm__("clone");

int clone_wrapper(int (*routine)(void *), void *stack, int flags, void *argument, pid_t *parent_tid,
		  void *tls, pid_t *child_tid)
{
	if (!routine || !fork_is_plain(flags))
		return REAL(clone)(routine, stack, flags, argument, parent_tid, tls, child_tid);

	struct clone_start start = { routine, argument };
	uint64_t time = weft_fork_begin_untraced();
	int child = REAL(clone)(run_cloned, stack, flags, &start, parent_tid, tls, child_tid);

	return weft_fork_end_untraced(child, time);
}

WEFT_EXPORT int forkpty(int *master, char *name, const struct termios *settings,
			const struct winsize *size)
{
	uint64_t time = process_now();

	weft_fork_begin();
	return weft_fork_end_traced(REAL(forkpty)(master, name, settings, size), time);
}

WEFT_EXPORT int daemon(int keep_directory, int keep_streams)
{
	weft_fork_begin();
	weft_fork_parent_will_exit();

	int result = REAL(daemon)(keep_directory, keep_streams);

	weft_fork_end();
	return result;
}

/*
 * liblttng-ust-fork.so calls these three. Running liblttng-ust's own versions twice around one fork
 * would deadlock, so these calls nest within the drop-in's handling of the fork.
 */
WEFT_EXPORT void lttng_ust_before_fork(sigset_t *unused)
{
	(void)unused;
	weft_fork_prepare();
}

WEFT_EXPORT void lttng_ust_after_fork_parent(sigset_t *unused)
{
	(void)unused;
	weft_fork_end();
}

WEFT_EXPORT void lttng_ust_after_fork_child(sigset_t *unused)
{
	(void)unused;
	weft_fork_end();
}

WEFT_EXPORT int dl_iterate_phdr(int (*visit)(struct dl_phdr_info *, size_t, void *), void *data)
{
	if (!weft_fork_enter_module_list())
		return 0;

	int result = REAL(dl_iterate_phdr)(visit, data);

	weft_fork_leave_module_list();
	return result;
}
