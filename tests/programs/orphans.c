/*
 * Locks that the thread which took them does not release: another thread does, or the taker ends,
 * or a fork leaves it behind. The first argument is the kind of lock, and the second the case. A
 * case that hangs lasts until its process has been seen waiting, or if GATED is set, until "go"
 * exists.
 */
#define _GNU_SOURCE
#include <semaphore.h>
#include <stdbool.h>
#include <sys/mman.h>

#include "cases.h"

static enum {
	MUTEX,
	WRITER,
	READER,
	SPINLOCK
} kind;

static pthread_mutex_t own_mutex, *mutex = &own_mutex;
static pthread_rwlock_t rwlock;
static pthread_spinlock_t spinlock;

static sem_t taken, may_go;
static _Atomic bool is_spinning;

static void make(void)
{
	CHECK(pthread_mutex_init(mutex, NULL) == 0);
	CHECK(pthread_rwlock_init(&rwlock, NULL) == 0);
	CHECK(pthread_spin_init(&spinlock, PTHREAD_PROCESS_PRIVATE) == 0);
}

/* These are macros, so that the call is in the function that a test looks for. */
#define TAKE(as_reader)                                      \
	(kind == MUTEX      ? pthread_mutex_lock(mutex)      \
	 : kind == SPINLOCK ? pthread_spin_lock(&spinlock)   \
	 : (as_reader)      ? pthread_rwlock_rdlock(&rwlock) \
			    : pthread_rwlock_wrlock(&rwlock))
#define RELEASE()                                            \
	(kind == MUTEX      ? pthread_mutex_unlock(mutex)    \
	 : kind == SPINLOCK ? pthread_spin_unlock(&spinlock) \
			    : pthread_rwlock_unlock(&rwlock))

static NOINLINE void *start_job(void *unused)
{
	CHECK(TAKE(kind == READER) == 0);
	CHECK(sem_post(&taken) == 0);
	return unused;
}

static NOINLINE void *finish_job(void *unused)
{
	CHECK(RELEASE() == 0);
	return unused;
}

static NOINLINE void *next_job(void *unused)
{
	is_spinning = true;

	int result = TAKE(false);

	CHECK(result == 0 || (result == EOWNERDEAD && pthread_mutex_consistent(mutex) == 0));
	CHECK(RELEASE() == 0);
	return unused;
}

static uint64_t cpu_ms_of(pthread_t thread)
{
	struct timespec time;
	clockid_t clock;

	CHECK(pthread_getcpuclockid(thread, &clock) == 0 && clock_gettime(clock, &time) == 0);
	return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

static void await_waiting(pthread_t waiter)
{
	if (kind == MUTEX)
		await_sleepers(mutex, 1);
	else if (kind != SPINLOCK)
		await_sleepers(&rwlock, 1);
	while (kind == SPINLOCK && (!is_spinning || cpu_ms_of(waiter) < HOLD_MS))
		sleep_ms(1);
	sleep_ms(HOLD_MS);
}

static pthread_t start_waiter(void)
{
	pthread_t waiter = start(next_job, NULL);

	await_waiting(waiter);
	return waiter;
}

static void end_while_waiting(void)
{
	pass_gate();
	_exit(0);
}

static NOINLINE void unrelated_work(void)
{
	for (int i = 0; i < 1000; i++) {
		void *volatile block = malloc(64);

		free(block);
	}
}

static void handed_over(void)
{
	start_job(NULL);

	pthread_t waiter = start_waiter();

	join(start(finish_job, NULL));
	join(waiter);
	unrelated_work();
}

static void handed_over_after_exit(void)
{
	join(start(start_job, NULL));

	pthread_t waiter = start_waiter();

	finish_job(NULL);
	join(waiter);
}

static void exited(void)
{
	join(start(start_job, NULL));
	start_waiter();
	end_while_waiting();
}

/* More threads exit with a lock held than weft keeps slots for. */
static void exited_after_many(void)
{
	static pthread_mutex_t others[100];

	for (size_t i = 0; i < LENGTH(others); i++) {
		mutex = &others[i];
		join(start(start_job, NULL));
	}
	mutex = &own_mutex;
	exited();
}

static void *hold(void *unused)
{
	start_job(NULL);
	CHECK(sem_wait(&may_go) == 0);
	return unused;
}

static void in_child(void (*act)(void))
{
	pid_t child = fork();

	if (child == 0) {
		act();
		_exit(0);
	}
	reap(child);
}

static void fork_while_held(void (*act)(void))
{
	start(hold, NULL);
	CHECK(sem_wait(&taken) == 0);
	in_child(act);
}

static void hang(void)
{
	start_waiter();
	end_while_waiting();
}

static void forked(void)
{
	fork_while_held(hang);
}

static void fork_again(void)
{
	in_child(hang);
}

static void forked_twice(void)
{
	fork_while_held(fork_again);
}

/* The trace ends during a wait, but the holder is alive. */
static void wait_for_live_holder(void)
{
	start_job(NULL);
	hang();
}

static void take_for_fork(void)
{
	start_job(NULL);
}

static void release_after_fork(void)
{
	finish_job(NULL);
}

static void *use_and_stay(void *unused)
{
	next_job(NULL);
	CHECK(sem_post(&taken) == 0 && sem_wait(&may_go) == 0);
	return unused;
}

static void start_bystander(void)
{
	start(use_and_stay, NULL);
	CHECK(sem_wait(&taken) == 0);
	is_spinning = false;
}

static void released_by_handlers(void)
{
	/* In the child, glibc would not know the writer of an rwlock by its new id. */
	CHECK(pthread_atfork(take_for_fork, release_after_fork,
			     kind == WRITER ? make : release_after_fork) == 0);
	start_bystander();
	in_child(wait_for_live_holder);
}

static void remade_by_handler(void)
{
	CHECK(pthread_atfork(NULL, NULL, make) == 0);
	fork_while_held(wait_for_live_holder);
}

/* The thread that forks goes on holding the lock in the child. */
static void held_by_the_forker(void)
{
	start_bystander();
	start_job(NULL);
	in_child(hang);
}

static void *end_the_waiter(void *waiter)
{
	await_waiting(*(pthread_t *)waiter);
	end_while_waiting();
	return NULL;
}

static void take_again(void)
{
	pthread_t self = pthread_self();

	start(end_the_waiter, &self);
	next_job(NULL);
}

static void retaken_by_the_forker(void)
{
	start_job(NULL);
	in_child(take_again);
}

static void remake_mutex(int robustness, int sharing)
{
	pthread_mutexattr_t attributes;

	if (sharing == PTHREAD_PROCESS_SHARED)
		mutex = mmap(NULL, sizeof own_mutex, PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	CHECK(pthread_mutexattr_init(&attributes) == 0 &&
	      pthread_mutexattr_setrobust(&attributes, robustness) == 0 &&
	      pthread_mutexattr_setpshared(&attributes, sharing) == 0 &&
	      pthread_mutex_init(mutex, &attributes) == 0);
}

static void thread_dies(void)
{
	remake_mutex(PTHREAD_MUTEX_ROBUST, PTHREAD_PROCESS_PRIVATE);

	pthread_t holder = start(hold, NULL);

	CHECK(sem_wait(&taken) == 0);

	pthread_t waiter = start_waiter();

	CHECK(sem_post(&may_go) == 0);
	join(holder);
	join(waiter);
}

/* Returns a thread that waited while a child held the mutex, once that child has ended. */
static pthread_t outlive_holder(int robustness)
{
	remake_mutex(robustness, PTHREAD_PROCESS_SHARED);

	pid_t child = fork();

	if (child == 0) {
		start_job(NULL);
		touch("taken");
		await_file("may-go");
		_exit(0);
	}
	await_file("taken");

	pthread_t waiter = start_waiter();

	touch("may-go");
	reap(child);
	return waiter;
}

static void process_dies(void)
{
	join(outlive_holder(PTHREAD_MUTEX_ROBUST));
}

static void process_exited(void)
{
	outlive_holder(PTHREAD_MUTEX_STALLED);
	end_while_waiting();
}

int main(int argc, char **argv)
{
	static const char *const kinds[] = { "mutex", "writer", "reader", "spinlock" };
	const struct test_case cases[] = {
		CASE(handed_over),
		CASE(handed_over_after_exit),
		CASE(exited),
		CASE(exited_after_many),
		CASE(forked),
		CASE(forked_twice),
		CASE(remade_by_handler),
		CASE(released_by_handlers),
		CASE(thread_dies),
		CASE(held_by_the_forker),
		CASE(retaken_by_the_forker),
		CASE(process_dies),
		CASE(process_exited),
	};

	CHECK(argc == 3 && sem_init(&taken, 0, 0) == 0 && sem_init(&may_go, 0, 0) == 0);
	while (strcmp(argv[1], kinds[kind]) != 0)
		CHECK(++kind < LENGTH(kinds));
	make();
	return run_cases(cases, LENGTH(cases), argv + 1);
}
