/*
 * What glibc keeps inside a pthread_mutex_t. Static initializers and mutexes in shared files have
 * made these fields part of its ABI. They are never touched after an unlock.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <urcu/uatomic.h>

#include "weft/format.h"

#define GLIBC_MUTEX_TYPE_MASK 3
#define GLIBC_MUTEX_ROBUST 16
#define GLIBC_MUTEX_SHARED 128
#define GLIBC_MUTEX_NO_ELISION 512
#define GLIBC_TID_MAX (1 << 22)

static inline bool mutex_is_robust(const pthread_mutex_t *mutex)
{
	return mutex->__data.__kind & GLIBC_MUTEX_ROBUST;
}

static inline enum lock_kind mutex_kind(const pthread_mutex_t *mutex)
{
	if (mutex_is_robust(mutex))
		return LOCK_ROBUST_MUTEX;
	return mutex->__data.__kind & GLIBC_MUTEX_SHARED ? LOCK_SHARED_MUTEX : LOCK_MUTEX;
}

/* 0 for the few instructions in which the mutex changes hands. */
static inline int mutex_owner(const pthread_mutex_t *mutex)
{
	int owner = CMM_LOAD_SHARED(mutex->__data.__owner);

	return owner > 0 && owner <= GLIBC_TID_MAX ? owner : 0;
}

static inline bool mutex_is_recursive(const pthread_mutex_t *mutex)
{
	return (mutex->__data.__kind & GLIBC_MUTEX_TYPE_MASK) == PTHREAD_MUTEX_RECURSIVE_NP;
}

/* Whether the owner's next unlock leaves it locked. */
static inline bool mutex_is_nested(const pthread_mutex_t *mutex)
{
	return mutex_is_recursive(mutex) && mutex->__data.__count > 1;
}

/* What glibc's trylock does to a free mutex of an ordinary kind. Changes nothing if it fails. */
static inline bool mutex_take(pthread_mutex_t *mutex, int tid)
{
	bool recursive = mutex_is_recursive(mutex);

	if (caa_unlikely(uatomic_cmpxchg(&mutex->__data.__lock, 0, 1) != 0))
		return false;
	mutex->__data.__count = recursive;
	mutex->__data.__owner = tid;
	mutex->__data.__nusers++;
	return true;
}

/* Kinds below this may use it: none, until glibc-mutex.c has compared it with the real thing. */
extern __attribute__((visibility("hidden"))) unsigned mutex_inline_kinds;

/* Saves a call and a jump table, which cost half as much as a bare lock and unlock. */
static inline bool mutex_take_inline(pthread_mutex_t *mutex, int tid)
{
	unsigned kind = mutex->__data.__kind & ~GLIBC_MUTEX_NO_ELISION;

	return caa_likely(kind < mutex_inline_kinds) && mutex_take(mutex, tid);
}
