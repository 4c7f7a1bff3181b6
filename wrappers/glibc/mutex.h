/*
 * What glibc keeps inside a pthread_mutex_t. Static initializers and mutexes in shared files have
 * made these fields part of its ABI. They are never touched after an unlock.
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
#define GLIBC_MUTEX_WAITERS 2 /* In the lock word of the other kinds. */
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

/* 0 for the few instructions in which the mutex changes hands. */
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

/* 1 if the mutex is locked, and is of a kind that glibc lets any thread unlock. */
static inline unsigned mutex_releasable_holds(const void *pointer)
{
	const pthread_mutex_t *mutex = pointer;
	int type = mutex->__data.__kind & GLIBC_MUTEX_TYPE_MASK;

	return (type == PTHREAD_MUTEX_TIMED_NP || type == PTHREAD_MUTEX_ADAPTIVE_NP) &&
	       !(mutex->__data.__kind &
		 (GLIBC_MUTEX_ROBUST | GLIBC_MUTEX_PRIO_INHERIT | GLIBC_MUTEX_PRIO_PROTECT)) &&
	       CMM_LOAD_SHARED(mutex->__data.__lock);
}

/* A full barrier. Unlike with liburcu's, the compiler can branch on the instruction's own flag. */
static inline bool mutex_compare_and_swap(pthread_mutex_t *mutex, int from, int to)
{
	return __sync_bool_compare_and_swap(&mutex->__data.__lock, from, to);
}

/* What glibc's trylock does to a free mutex of an ordinary kind. Changes nothing if it fails. */
static inline bool mutex_trylock_inline(pthread_mutex_t *mutex, int tid)
{
	if (caa_unlikely(!mutex_compare_and_swap(mutex, 0, 1)))
		return false;
	if (caa_unlikely(mutex_is_recursive(mutex)))
		mutex->__data.__count = 1;
	mutex->__data.__owner = tid;
	mutex->__data.__nusers++;
	return true;
}

/* What its unlock does for the owner, if that frees the mutex and nobody needs waking. Likewise. */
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

/* Called once. */
void mutex_check_assumptions(void);

/* Kinds below this may use them: none, until glibc-mutex.c has compared them with glibc's own. */
extern __attribute__((visibility("hidden"))) unsigned mutex_inline_kinds;

/* They save calls that cost half as much as a bare lock and unlock. */
static inline bool mutex_allows_inline(const pthread_mutex_t *mutex)
{
	return (unsigned)(mutex->__data.__kind & ~GLIBC_MUTEX_NO_ELISION) < mutex_inline_kinds;
}
