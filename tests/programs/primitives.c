/* Contention for each kind of lock. A case holds the lock, and a want_* thread waits for it. */
#define _GNU_SOURCE
#include <stdatomic.h>
#include <sys/mman.h>
#include <threads.h>

#include "cases.h"

#define NEVER_MS 600000

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t spinlock;
static mtx_t c11_mutex;

static void *want_mutex(void *lock)
{
	CHECK(pthread_mutex_lock(lock) == 0 && pthread_mutex_unlock(lock) == 0);
	return NULL;
}

static void *want_timed(void *lock)
{
	struct timespec never = in_ms(CLOCK_REALTIME, NEVER_MS);

	CHECK(pthread_mutex_timedlock(lock, &never) == 0 && pthread_mutex_unlock(lock) == 0);
	return NULL;
}

static void *want_clocked(void *lock)
{
	struct timespec never = in_ms(CLOCK_MONOTONIC, NEVER_MS);

	CHECK(pthread_mutex_clocklock(lock, CLOCK_MONOTONIC, &never) == 0);
	CHECK(pthread_mutex_unlock(lock) == 0);
	return NULL;
}

static void hold_mutex(pthread_mutex_t *lock, void *(*want)(void *))
{
	CHECK(pthread_mutex_lock(lock) == 0);

	pthread_t waiter = start_blocked(want, lock);

	CHECK(pthread_mutex_unlock(lock) == 0);
	join(waiter);
}

static void init_mutex(pthread_mutex_t *lock, int (*set)(pthread_mutexattr_t *, int), int value)
{
	pthread_mutexattr_t attributes;

	CHECK(pthread_mutexattr_init(&attributes) == 0 && set(&attributes, value) == 0);
	CHECK(pthread_mutex_init(lock, &attributes) == 0);
}

static void deadlines(void)
{
	static pthread_mutex_t timed = PTHREAD_MUTEX_INITIALIZER;
	static pthread_mutex_t clocked = PTHREAD_MUTEX_INITIALIZER;

	hold_mutex(&timed, want_timed);
	hold_mutex(&clocked, want_clocked);
}

static void mutex_types(void)
{
	static pthread_mutex_t recursive, checking, robust, inheriting;

	init_mutex(&recursive, pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE);
	init_mutex(&checking, pthread_mutexattr_settype, PTHREAD_MUTEX_ERRORCHECK);
	init_mutex(&robust, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
	init_mutex(&inheriting, pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
	hold_mutex(&recursive, want_mutex);
	hold_mutex(&checking, want_mutex);
	hold_mutex(&robust, want_mutex);
	hold_mutex(&inheriting, want_mutex);
}

static void *want_orphan(void *lock)
{
	CHECK(pthread_mutex_lock(lock) == EOWNERDEAD && pthread_mutex_consistent(lock) == 0);
	CHECK(pthread_mutex_unlock(lock) == 0);
	return NULL;
}

static void *die_holding(void *waiter)
{
	CHECK(pthread_mutex_lock(&mutex) == 0);
	*(pthread_t *)waiter = start_blocked(want_orphan, &mutex);
	return NULL;
}

static void owner_dies(void)
{
	pthread_t waiter;

	init_mutex(&mutex, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
	join(start(die_holding, &waiter));
	join(waiter);
}

static void *want_read(void *lock)
{
	CHECK(pthread_rwlock_rdlock(lock) == 0 && pthread_rwlock_unlock(lock) == 0);
	return NULL;
}

static void *want_write(void *lock)
{
	CHECK(pthread_rwlock_wrlock(lock) == 0 && pthread_rwlock_unlock(lock) == 0);
	return NULL;
}

static void writing(void)
{
	CHECK(pthread_rwlock_wrlock(&rwlock) == 0);

	pthread_t waiter = start_blocked(want_read, &rwlock);

	CHECK(pthread_rwlock_unlock(&rwlock) == 0);
	join(waiter);
}

static void *read_too(void *waiter)
{
	CHECK(pthread_rwlock_rdlock(&rwlock) == 0);
	*(pthread_t *)waiter = start_blocked(want_write, &rwlock);
	CHECK(pthread_rwlock_unlock(&rwlock) == 0);
	return NULL;
}

static void two_readers(void)
{
	pthread_t waiter;

	CHECK(pthread_rwlock_rdlock(&rwlock) == 0);
	join(start(read_too, &waiter));
	CHECK(pthread_rwlock_unlock(&rwlock) == 0);
	join(waiter);
}

static void only_readers(void)
{
	CHECK(pthread_rwlock_rdlock(&rwlock) == 0);
	join(start(want_read, &rwlock));
	CHECK(pthread_rwlock_unlock(&rwlock) == 0);
}

static atomic_bool written;

static void *write_first(void *lock)
{
	CHECK(pthread_rwlock_wrlock(lock) == 0);
	written = 1;
	CHECK(pthread_rwlock_unlock(lock) == 0);
	return NULL;
}

static void *read_second(void *lock)
{
	CHECK(pthread_rwlock_rdlock(lock) == 0 && written && pthread_rwlock_unlock(lock) == 0);
	return NULL;
}

static void writer_preferred(void)
{
	static pthread_rwlock_t fair = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

	CHECK(pthread_rwlock_rdlock(&fair) == 0);

	pthread_t writer = start_blocked(write_first, &fair);
	pthread_t reader = start(read_second, &fair);

	await_sleepers(&fair, 2);
	sleep_ms(HOLD_MS);
	CHECK(pthread_rwlock_unlock(&fair) == 0);
	join(writer);
	join(reader);
}

static void *want_spinlock(void *unused)
{
	(void)unused;
	CHECK(pthread_spin_lock(&spinlock) == 0 && pthread_spin_unlock(&spinlock) == 0);
	return NULL;
}

static void spinning(void)
{
	struct timespec used = { 0 };
	clockid_t clock;

	CHECK(pthread_spin_init(&spinlock, 0) == 0 && pthread_spin_lock(&spinlock) == 0);

	pthread_t waiter = start(want_spinlock, NULL);

	/* The waiter has nothing but the lock to spend this much CPU time on. */
	CHECK(pthread_getcpuclockid(waiter, &clock) == 0);
	while (used.tv_sec == 0 && used.tv_nsec < HOLD_MS * 1000000) {
		sleep_ms(1);
		CHECK(clock_gettime(clock, &used) == 0);
	}
	sleep_ms(HOLD_MS);
	CHECK(pthread_spin_unlock(&spinlock) == 0);
	join(waiter);
}

static void *want_c11(void *lock)
{
	CHECK(mtx_lock(lock) == thrd_success && mtx_unlock(lock) == thrd_success);
	return NULL;
}

static void c11(void)
{
	CHECK(mtx_init(&c11_mutex, mtx_plain) == thrd_success);
	CHECK(mtx_lock(&c11_mutex) == thrd_success);

	pthread_t waiter = start_blocked(want_c11, &c11_mutex);

	CHECK(mtx_unlock(&c11_mutex) == thrd_success);
	join(waiter);
	mtx_destroy(&c11_mutex);
}

static void *try_each(void *unused)
{
	(void)unused;
	for (int i = 0; i < 1000; i++)
		CHECK(pthread_mutex_trylock(&mutex) == EBUSY);
	for (int i = 0; i < 7; i++)
		CHECK(pthread_rwlock_tryrdlock(&rwlock) == EBUSY);
	for (int i = 0; i < 4; i++)
		CHECK(pthread_rwlock_trywrlock(&rwlock) == EBUSY);
	for (int i = 0; i < 5; i++)
		CHECK(pthread_spin_trylock(&spinlock) == EBUSY);
	for (int i = 0; i < 3; i++)
		CHECK(mtx_trylock(&c11_mutex) == thrd_busy);
	return NULL;
}

static const struct timespec *soon(clockid_t clock)
{
	static struct timespec deadline;

	deadline = in_ms(clock, HOLD_MS);
	return &deadline;
}

static void *give_up_on_each(void *unused)
{
	const clockid_t wall = CLOCK_REALTIME, steady = CLOCK_MONOTONIC;

	(void)unused;
	CHECK(pthread_mutex_timedlock(&mutex, soon(wall)) == ETIMEDOUT);
	CHECK(pthread_mutex_clocklock(&mutex, steady, soon(steady)) == ETIMEDOUT);
	CHECK(pthread_rwlock_timedrdlock(&rwlock, soon(wall)) == ETIMEDOUT);
	CHECK(pthread_rwlock_timedwrlock(&rwlock, soon(wall)) == ETIMEDOUT);
	CHECK(pthread_rwlock_clockrdlock(&rwlock, steady, soon(steady)) == ETIMEDOUT);
	CHECK(pthread_rwlock_clockwrlock(&rwlock, steady, soon(steady)) == ETIMEDOUT);
	CHECK(mtx_timedlock(&c11_mutex, soon(wall)) == thrd_timedout);
	return NULL;
}

static void hold_each(void *(*routine)(void *))
{
	CHECK(pthread_spin_init(&spinlock, 0) == 0);
	CHECK(mtx_init(&c11_mutex, mtx_timed) == thrd_success);
	CHECK(pthread_mutex_trylock(&mutex) == 0 && pthread_rwlock_trywrlock(&rwlock) == 0);
	CHECK(pthread_spin_trylock(&spinlock) == 0 && mtx_trylock(&c11_mutex) == thrd_success);
	join(start(routine, NULL));
	CHECK(mtx_unlock(&c11_mutex) == thrd_success && pthread_spin_unlock(&spinlock) == 0);
	CHECK(pthread_rwlock_unlock(&rwlock) == 0 && pthread_mutex_unlock(&mutex) == 0);
}

static void tries(void)
{
	hold_each(try_each);
}

static void time_outs(void)
{
	hold_each(give_up_on_each);
}

struct segment {
	pthread_mutex_t mutex;
	pthread_rwlock_t rwlock;
};

/* Maps anonymous memory if @file is -1. */
static struct segment *map_segment(int file)
{
	void *segment = mmap(NULL, sizeof(struct segment), PROT_READ | PROT_WRITE,
			     MAP_SHARED | (file < 0 ? MAP_ANONYMOUS : 0), file, 0);

	CHECK(segment != MAP_FAILED);
	return segment;
}

/* Holds each lock through @mine, while a child waits for it through @theirs. */
static void hold_for_child(struct segment *mine, struct segment *theirs)
{
	pthread_rwlockattr_t attributes;

	init_mutex(&mine->mutex, pthread_mutexattr_setpshared, PTHREAD_PROCESS_SHARED);
	CHECK(pthread_rwlockattr_init(&attributes) == 0);
	CHECK(pthread_rwlockattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED) == 0);
	CHECK(pthread_rwlock_init(&mine->rwlock, &attributes) == 0);
	CHECK(pthread_mutex_lock(&mine->mutex) == 0 && pthread_rwlock_wrlock(&mine->rwlock) == 0);

	pid_t child = fork();

	if (child == 0) {
		want_mutex(&theirs->mutex);
		want_read(&theirs->rwlock);
		exit(0);
	}
	await_sleepers_in(child, &theirs->mutex, sizeof theirs->mutex, 1);
	sleep_ms(HOLD_MS);
	CHECK(pthread_mutex_unlock(&mine->mutex) == 0);
	await_sleepers_in(child, &theirs->rwlock, sizeof theirs->rwlock, 1);
	sleep_ms(HOLD_MS);
	CHECK(pthread_rwlock_unlock(&mine->rwlock) == 0);
	reap(child);
}

static void shared(void)
{
	struct segment *segment = map_segment(-1);

	hold_for_child(segment, segment);
}

static void shared_elsewhere(void)
{
	int file = memfd_create("locks", 0);

	CHECK(ftruncate(file, sizeof(struct segment)) == 0);
	hold_for_child(map_segment(file), map_segment(file));
}

int main(int argc, char **argv)
{
	const struct test_case cases[] = {
		CASE(deadlines),
		CASE(mutex_types),
		CASE(owner_dies),
		CASE(writing),
		CASE(two_readers),
		CASE(only_readers),
		CASE(writer_preferred),
		CASE(spinning),
		CASE(c11),
		CASE(tries),
		CASE(time_outs),
		CASE(shared),
		CASE(shared_elsewhere),
	};

	(void)argc;
	return run_cases(cases, LENGTH(cases), argv);
}
