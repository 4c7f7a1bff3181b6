/* Prints what each call returns in its corner cases, and errno, to compare with an untraced run. */
#define _GNU_SOURCE
#include <limits.h>
#include <semaphore.h>
#include <threads.h>

#include "cases.h"

/* No call here sets errno to EDOM, so it shows when errno was left alone. */
#define SHOW(call)                                            \
	do {                                                  \
		errno = EDOM;                                 \
		int result = (call);                          \
		printf("%s: %d, %d\n", #call, result, errno); \
	} while (0)

static const struct timespec past = { 0, 0 }, malformed = { 0, -1 };
static const clockid_t bad_clock = CLOCK_PROCESS_CPUTIME_ID;

static void *lock_and_exit(void *mutex)
{
	SHOW(pthread_mutex_lock(mutex));
	return NULL;
}

static void mutexes(void)
{
	pthread_mutex_t plain = PTHREAD_MUTEX_INITIALIZER;
	pthread_mutex_t checking = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
	pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

	SHOW(pthread_mutex_clocklock(&plain, bad_clock, &past));
	SHOW(pthread_mutex_timedlock(&plain, &malformed));
	SHOW(pthread_mutex_timedlock(&plain, &malformed));
	SHOW(pthread_mutex_timedlock(&plain, &past));
	SHOW(pthread_mutex_destroy(&plain));
	SHOW(pthread_mutex_unlock(&plain));
	SHOW(pthread_mutex_destroy(&plain));
	SHOW(pthread_mutex_unlock(&checking));
	SHOW(pthread_mutex_lock(&checking));
	SHOW(pthread_mutex_lock(&checking));
	SHOW(pthread_mutex_trylock(&checking));
	SHOW(pthread_mutex_timedlock(&checking, &past));
	SHOW(pthread_mutex_unlock(&checking));
	SHOW(pthread_mutex_lock(&recursive));
	SHOW(pthread_mutex_trylock(&recursive));
	for (int i = 0; i < 3; i++)
		SHOW(pthread_mutex_unlock(&recursive));
}

static void robust_mutex(int protocol)
{
	pthread_mutexattr_t attributes;
	pthread_mutex_t robust;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutexattr_setprotocol(&attributes, protocol);
	SHOW(pthread_mutex_init(&robust, &attributes));
	join(start(lock_and_exit, &robust));
	SHOW(pthread_mutex_trylock(&robust));
	SHOW(pthread_mutex_consistent(&robust));
	SHOW(pthread_mutex_unlock(&robust));
	join(start(lock_and_exit, &robust));
	SHOW(pthread_mutex_lock(&robust));
	SHOW(pthread_mutex_unlock(&robust));
	/* It is now unrecoverable. It is locked twice, to show that the first refusal left it
	 * unlocked. */
	SHOW(pthread_mutex_lock(&robust));
	SHOW(pthread_mutex_timedlock(&robust, &past));
}

static void rwlocks(void)
{
	pthread_rwlock_t rwlock;

	SHOW(pthread_rwlock_init(&rwlock, NULL));
	SHOW(pthread_rwlock_timedrdlock(&rwlock, &malformed));
	SHOW(pthread_rwlock_timedwrlock(&rwlock, &malformed));
	SHOW(pthread_rwlock_clockrdlock(&rwlock, bad_clock, &past));
	SHOW(pthread_rwlock_clockwrlock(&rwlock, bad_clock, &past));
	SHOW(pthread_rwlock_timedwrlock(&rwlock, &past));
	SHOW(pthread_rwlock_wrlock(&rwlock));
	SHOW(pthread_rwlock_rdlock(&rwlock));
	SHOW(pthread_rwlock_tryrdlock(&rwlock));
	SHOW(pthread_rwlock_unlock(&rwlock));
	SHOW(pthread_rwlock_rdlock(&rwlock));
	SHOW(pthread_rwlock_timedrdlock(&rwlock, &past));
	SHOW(pthread_rwlock_timedwrlock(&rwlock, &past));
	SHOW(pthread_rwlock_unlock(&rwlock));
	SHOW(pthread_rwlock_unlock(&rwlock));
	SHOW(pthread_rwlock_destroy(&rwlock));
}

static void semaphores(void)
{
	sem_t semaphore;

	SHOW(sem_init(&semaphore, 0, UINT_MAX));
	SHOW(sem_init(&semaphore, 0, 2));
	SHOW(sem_timedwait(&semaphore, &malformed));
	SHOW(sem_clockwait(&semaphore, bad_clock, &past));
	SHOW(sem_timedwait(&semaphore, &past));
	SHOW(sem_trywait(&semaphore));
	SHOW(sem_trywait(&semaphore));
	SHOW(sem_timedwait(&semaphore, &past));
	SHOW(sem_clockwait(&semaphore, CLOCK_MONOTONIC, &past));
	SHOW(sem_post(&semaphore));
	SHOW(sem_wait(&semaphore));
	SHOW(sem_destroy(&semaphore));
	SHOW(sem_init(&semaphore, 0, SEM_VALUE_MAX));
	SHOW(sem_post(&semaphore));
}

static void conditions_and_barriers(void)
{
	pthread_mutex_t checking = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
	pthread_cond_t condition;
	pthread_barrier_t barrier;

	SHOW(pthread_cond_init(&condition, NULL));
	SHOW(pthread_cond_wait(&condition, &checking));
	SHOW(pthread_mutex_lock(&checking));
	SHOW(pthread_cond_timedwait(&condition, &checking, &malformed));
	SHOW(pthread_cond_timedwait(&condition, &checking, &past));
	SHOW(pthread_cond_clockwait(&condition, &checking, bad_clock, &past));
	SHOW(pthread_cond_signal(&condition));
	SHOW(pthread_cond_broadcast(&condition));
	SHOW(pthread_mutex_unlock(&checking));
	SHOW(pthread_cond_destroy(&condition));
	SHOW(pthread_barrier_init(&barrier, NULL, 0));
	SHOW(pthread_barrier_init(&barrier, NULL, 1));
	SHOW(pthread_barrier_wait(&barrier));
	SHOW(pthread_barrier_destroy(&barrier));
}

static void joins(void)
{
	pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&gate);

	pthread_t thread = start(take_briefly, &gate);

	SHOW(pthread_join(pthread_self(), NULL));
	SHOW(pthread_tryjoin_np(thread, NULL));
	SHOW(pthread_timedjoin_np(thread, NULL, &past));
	SHOW(pthread_clockjoin_np(thread, NULL, bad_clock, &past));
	pthread_mutex_unlock(&gate);
	SHOW(pthread_join(thread, NULL));
}

static void c11(void)
{
	mtx_t mutex;
	cnd_t condition;

	SHOW(mtx_init(&mutex, mtx_timed));
	SHOW(cnd_init(&condition));
	SHOW(mtx_timedlock(&mutex, &past));
	SHOW(mtx_trylock(&mutex));
	SHOW(mtx_timedlock(&mutex, &past));
	SHOW(mtx_timedlock(&mutex, &malformed));
	SHOW(cnd_timedwait(&condition, &mutex, &past));
	SHOW(cnd_timedwait(&condition, &mutex, &malformed));
	SHOW(cnd_broadcast(&condition));
	SHOW(mtx_unlock(&mutex));
	cnd_destroy(&condition);
	mtx_destroy(&mutex);
	SHOW(mtx_init(&mutex, mtx_plain | mtx_recursive));
	SHOW(mtx_lock(&mutex));
	SHOW(mtx_lock(&mutex));
	for (int i = 0; i < 3; i++)
		SHOW(mtx_unlock(&mutex));
}

int main(void)
{
	mutexes();
#ifndef NO_ROBUST_MUTEXES
	robust_mutex(PTHREAD_PRIO_NONE);
	robust_mutex(PTHREAD_PRIO_INHERIT);
#endif
	rwlocks();
	semaphores();
	conditions_and_barriers();
	joins();
	c11();
}
