/*
 * What glibc keeps inside a pthread_mutex_t. Static initializers and mutexes in shared files have
 * made these fields part of its ABI. They are only ever read, and never after an unlock.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <urcu/system.h>

#include "weft/format.h"

#define GLIBC_MUTEX_TYPE_MASK 3
#define GLIBC_MUTEX_ROBUST 16
#define GLIBC_MUTEX_SHARED 128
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

/* Whether the owner's next unlock leaves it locked. */
static inline bool mutex_is_nested(const pthread_mutex_t *mutex)
{
	return (mutex->__data.__kind & GLIBC_MUTEX_TYPE_MASK) == PTHREAD_MUTEX_RECURSIVE_NP &&
	       mutex->__data.__count > 1;
}
