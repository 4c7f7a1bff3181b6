/*
 * Wraps the calls that create a thread, so that the thread records its start and gets its slot and
 * CPU timer before it runs any of the program's code. Also wraps the calls that end the process.
 */
#include "runtime/core/guard.h"
#include "runtime/cpu/cpu-timer.h"
#include "runtime/threads/life.h"
#include "wrappers/backend.h"
#include "wrappers/glibc/real.h"

union thread_routine {
	void *(*posix)(void *);
	thrd_start_t c11;
};

struct thread_start {
	union thread_routine routine;
	void *argument;
	struct thread_birth birth;
};

/* These are not allocated: free() would give the new thread a heap that it may never need. */
static struct thread_start starts[THREAD_STARTS_MAX];

/* With several of the drop-in's libraries loaded, the call passes through each one's wrapper. */
static bool is_wanted(void)
{
	return !weft_thread.is_creating && !guard_is_muted() &&
	       (weft_runtime.settings.waits != WAITS_OFF || backend_starts_cpu_timers());
}

/* Returns NULL if the table is full. The thread then begins at its first record. */
static struct thread_start *before_creating(union thread_routine routine, void *argument)
{
	int index = bitmap_claim(weft_process.starts_used, THREAD_STARTS_MAX);

	weft_thread.is_creating = true;
	if (index < 0)
		return NULL;
	starts[index] = (struct thread_start){ routine, argument,
					       weft_life_announce((uintptr_t)routine.posix) };
	return &starts[index];
}

static void release_start(struct thread_start *start)
{
	bitmap_release(weft_process.starts_used, start - starts);
}

/* @result is 0 on success. */
static int after_creating(int result, struct thread_start *start)
{
	weft_thread.is_creating = false;
	if (result != 0 && start) {
		weft_life_cancel(&start->birth);
		release_start(start);
	}
	backend_after_creating_thread();
	return result;
}

/* It is not inlined, so that its callers have no variable in memory to prevent their tail calls. */
static NOINLINE void begin_thread(struct thread_start *start)
{
	struct guard guard;

	weft_thread_watch_exit_at_start();
	weft_life_begin(&start->birth);
	release_start(start);
	if ((backend_traces_waits() || weft_runtime.settings.cpu_hz) &&
	    guard_enter_with_slot(&guard))
		guard_leave(&guard);
}

/* These two end in a tail call, so they leave no frame under the program's start routine. */
static void *run_posix(void *start_pointer)
{
	struct thread_start *start = start_pointer;
	void *(*routine)(void *) = start->routine.posix;
	void *argument = start->argument;

	begin_thread(start);
	return routine(argument);
}

static int run_c11(void *start_pointer)
{
	struct thread_start *start = start_pointer;
	thrd_start_t routine = start->routine.c11;
	void *argument = start->argument;

	begin_thread(start);
	return routine(argument);
}

WEFT_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
			       void *(*routine)(void *), void *argument)
{
#ifdef WEFT_DROPIN
	if (weft_lttng_mute_own_thread(&routine, &argument)) {
		bool was_creating = weft_thread.is_creating;

		weft_thread.is_creating = true;

		int error = REAL(pthread_create)(thread, attributes, routine, argument);

		weft_thread.is_creating = was_creating;
		if (!error)
			weft_background_thread_started();
		return error;
	}
#endif
	if (!is_wanted())
		return REAL(pthread_create)(thread, attributes, routine, argument);

	struct thread_start *start =
		before_creating((union thread_routine){ .posix = routine }, argument);

	return after_creating(REAL(pthread_create)(thread, attributes, start ? run_posix : routine,
						   start ? start : argument),
			      start);
}

WEFT_EXPORT int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument)
{
	if (!is_wanted())
		return REAL(thrd_create)(thread, routine, argument);

	struct thread_start *start =
		before_creating((union thread_routine){ .c11 = routine }, argument);

	return after_creating(
		REAL(thrd_create)(thread, start ? run_c11 : routine, start ? start : argument),
		start);
}

WEFT_EXPORT void _exit(int status)
{
	backend_before_exit();
	REAL(_exit)(status);
	__builtin_unreachable();
}

WEFT_EXPORT void _Exit(int status)
{
	_exit(status);
}

#ifndef WEFT_DROPIN
/* exit() does not pass through the wrapper above. The drop-in has a destructor of its own. */
__attribute__((destructor)) static void stop(void)
{
	backend_before_exit();
}
#endif
