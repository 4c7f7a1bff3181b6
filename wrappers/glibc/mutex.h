/*
 * Reads and changes the fields of glibc's pthread_mutex_t. Static initializers and mutexes in
 * shared files have made these fields part of glibc's ABI.
 *
 * A mutex is never touched after it has been unlocked, because another thread may free it at once.
 */
#pragma once

#include <linux/futex.h>
#include <pthread.h>
#include <stdbool.h>
#include <urcu/uatomic.h>

#include "runtime/locks/lock-stamp.h"

#define GLIBC_MUTEX_TYPE_MASK 3
#define GLIBC_MUTEX_PRIO_INHERIT 32
#define GLIBC_MUTEX_PRIO_PROTECT 64
#define GLIBC_MUTEX_NO_ELISION 512
/* A bit of the lock word, except in robust and priority-inheriting mutexes. */
#define GLIBC_MUTEX_WAITERS 2
#define GLIBC_TID_MAX (1 << 22)

static inline bool mutex_is_robust(const pthread_mutex_t *mutex)
{
	return mutex->__data.__kind & GLIBC_MUTEX_ROBUST;
}

/* glibc marks every robust mutex as shared. */
static inline bool mutex_may_be_shared(const void *mutex)
{
	return ((const pthread_mutex_t *)mutex)->__data.__kind & GLIBC_MUTEX_SHARED;
}

static inline bool mutex_has_waiters(const void *pointer)
{
	const pthread_mutex_t *mutex = pointer;
	unsigned word = CMM_LOAD_SHARED(mutex->__data.__lock);

	if (mutex->__data.__kind & (GLIBC_MUTEX_ROBUST | GLIBC_MUTEX_PRIO_INHERIT))
		return word & FUTEX_WAITERS;
	return word & GLIBC_MUTEX_WAITERS;
}

/* Whether a thread is in a condition wait with this mutex. glibc counts it and the owner. */
static inline bool mutex_has_condition_waiters(const void *mutex)
{
	return ((const pthread_mutex_t *)mutex)->__data.__nusers > 1;
}

/* Returns the owner's tid, or 0 during the few instructions in which the mutex changes owner. */
static inline int mutex_owner(const void *mutex)
{
	int owner = CMM_LOAD_SHARED(((const pthread_mutex_t *)mutex)->__data.__owner);

	return owner > 0 && owner <= GLIBC_TID_MAX ? owner : 0;
}

static inline bool mutex_is_recursive(const pthread_mutex_t *mutex)
{
	return (mutex->__data.__kind & GLIBC_MUTEX_TYPE_MASK) == PTHREAD_MUTEX_RECURSIVE_NP;
}

/* Whether the owner's next unlock leaves it locked. */
static inline bool mutex_is_nested(const void *mutex)
{
	return mutex_is_recursive(mutex) && ((const pthread_mutex_t *)mutex)->__data.__count > 1;
}

/* Returns 1 if the mutex is locked and glibc lets any thread unlock it. Otherwise returns 0. */
static inline unsigned mutex_releasable_holds(const void *pointer)
{
	const pthread_mutex_t *mutex = pointer;
	int type = mutex->__data.__kind & GLIBC_MUTEX_TYPE_MASK;

	return (type == PTHREAD_MUTEX_TIMED_NP || type == PTHREAD_MUTEX_ADAPTIVE_NP) &&
	       !(mutex->__data.__kind &
		 (GLIBC_MUTEX_ROBUST | GLIBC_MUTEX_PRIO_INHERIT | GLIBC_MUTEX_PRIO_PROTECT)) &&
	       CMM_LOAD_SHARED(mutex->__data.__lock);
}

/* For an ordinary mutex, this is its type. */
static inline unsigned mutex_plain_kind(const pthread_mutex_t *mutex)
{
	return mutex->__data.__kind & ~GLIBC_MUTEX_NO_ELISION;
}

/* A full barrier. Unlike liburcu's version, it lets the compiler branch on the CPU's flag. */
static inline bool mutex_compare_and_swap(pthread_mutex_t *mutex, int from, int to)
{
	return __sync_bool_compare_and_swap(&mutex->__data.__lock, from, to);
}

/* Does what glibc's trylock does to a free, ordinary mutex. Changes nothing if it fails. */
static inline bool mutex_trylock_inline(pthread_mutex_t *mutex, int tid)
{
	unsigned kind = mutex_plain_kind(mutex);

	if (caa_unlikely(!mutex_compare_and_swap(mutex, 0, 1)))
		return false;
	if (caa_unlikely(kind == PTHREAD_MUTEX_RECURSIVE_NP))
		mutex->__data.__count = 1;
	mutex->__data.__owner = tid;
	mutex->__data.__nusers++;
	return true;
}

/*
 * Does what glibc's unlock does, provided that @tid owns the mutex, the unlock frees it, and no
 * waiter needs waking. Otherwise it fails, and leaves the mutex as it was.
 */
static inline bool mutex_unlock_inline(pthread_mutex_t *mutex, int tid)
{
	if (caa_unlikely(mutex->__data.__count > 1) || caa_unlikely(mutex->__data.__owner != tid))
		return false;
	mutex->__data.__count = 0;
	mutex->__data.__owner = 0;
	mutex->__data.__nusers--;
	if (caa_likely(mutex_compare_and_swap(mutex, 1, 0)))
		return true;
	mutex->__data.__count = mutex_is_recursive(mutex);
	mutex->__data.__owner = tid;
	mutex->__data.__nusers++;
	return false;
}

/* Decides whether mutexes may be stamped, and locked and unlocked inline. Called at start-up. */
void mutex_check_assumptions(void);

/* Kinds below this value may be locked inline. It is 0 until the checks at start-up have passed. */
extern __attribute__((visibility("hidden"))) unsigned mutex_inline_kinds;

/* The inline functions save calls into glibc that cost half as much as a bare lock and unlock. */
static inline bool mutex_allows_inline(const pthread_mutex_t *mutex)
{
	return mutex_plain_kind(mutex) < mutex_inline_kinds;
}
