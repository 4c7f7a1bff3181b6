/*
 * Only `weft record` has these wrappers. They give each new thread a CPU timer, and tell the timers
 * about the program's signal handlers. Without --cpu or --calls=tick, each is a jump to the real
 * function.
 */
#include "runtime/cpu/cpu-signal.h"
#include "runtime/cpu/cpu-timer.h"
#include "wrappers/glibc/real.h"

union thread_routine {
	void *(*posix)(void *);
	thrd_start_t c11;
};

struct thread_start {
	union thread_routine routine;
	void *argument;
};

/* These are not allocated: free() would give the new thread a heap that it may never need. */
static struct thread_start starts[ARENA_THREADS];

static struct thread_start *claim_start(union thread_routine routine, void *argument)
{
	int index = bitmap_claim(weft_process.starts_used, ARENA_THREADS);

	if (index < 0)
		return NULL;
	starts[index] = (struct thread_start){ routine, argument };
	return &starts[index];
}

static void release_start(struct thread_start *start)
{
	bitmap_release(weft_process.starts_used, start - starts);
}

static struct thread_start begin_thread(struct thread_start *start)
{
	struct thread_start copy = *start;

	release_start(start);
	cpu_timer_register_thread();
	return copy;
}

/* These two end in a tail call, so they leave no frame under the program's start routine. */
static void *run_posix(void *start_pointer)
{
	struct thread_start start = begin_thread(start_pointer);

	return start.routine.posix(start.argument);
}

static int run_c11(void *start_pointer)
{
	struct thread_start start = begin_thread(start_pointer);

	return start.routine.c11(start.argument);
}

/* @result is 0 on success. glibc may take the timers' signal when it starts a thread. */
static int after_creating(int result, struct thread_start *start)
{
	if (result != 0 && start)
		release_start(start);
	cpu_timer_retake_signal();
	return result;
}

WEFT_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
			       void *(*routine)(void *), void *argument)
{
	if (!cpu_timer_is_wanted())
		return REAL(pthread_create)(thread, attributes, routine, argument);

	struct thread_start *start =
		claim_start((union thread_routine){ .posix = routine }, argument);

	return after_creating(REAL(pthread_create)(thread, attributes, start ? run_posix : routine,
						   start ? start : argument),
			      start);
}

WEFT_EXPORT int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument)
{
	if (!cpu_timer_is_wanted())
		return REAL(thrd_create)(thread, routine, argument);

	struct thread_start *start =
		claim_start((union thread_routine){ .c11 = routine }, argument);

	return after_creating(
		REAL(thrd_create)(thread, start ? run_c11 : routine, start ? start : argument),
		start);
}

/* For SIGEV_THREAD, glibc starts a thread by itself. */
WEFT_EXPORT int timer_create(clockid_t clock, struct sigevent *event, timer_t *timer)
{
	if (!cpu_timer_is_wanted())
		return REAL(timer_create)(clock, event, timer);
	return after_creating(REAL(timer_create)(clock, event, timer), NULL);
}

WEFT_EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
	if (!cpu_timer_is_wanted())
		return REAL(sigaction)(number, action, old);
	return cpu_signal_set_action(number, action, old, REAL(sigaction));
}
