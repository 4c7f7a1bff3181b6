/*
 * Tells a lock from an earlier one at its address, when no call marks the end of either: a
 * std::mutex is neither initialized nor destroyed by a function.
 *
 * glibc's mutexes and rwlocks have a few bytes that it never uses, and that every initializer and
 * constructor sets to zero. weft stamps a lock's life there. If the stamp has gone, this is a new
 * lock, whether the memory came back through malloc, a stack frame, mmap, dlopen or a pool.
 *
 * A lock's memory may be touched only during the program's own call on it, and before any unlock.
 */
#pragma once

#include <pthread.h>

#include "runtime/core/process.h"

/* In a mutex's kind: it is robust, and so needs its list, or other processes can see it. */
#define GLIBC_MUTEX_ROBUST 16
#define GLIBC_MUTEX_SHARED 128

/* By kind. The wrappers set each at start-up, once they have seen glibc leave the stamp alone. */
extern WEFT_SHARED bool weft_lock_stamp_allowed[LOCK_KINDS];

/* Where the stamp of a lock of this kind would be. This does not touch the lock. */
static inline uint32_t *lock_stamp_address(uintptr_t address, enum lock_kind kind)
{
	if (kind == LOCK_MUTEX)
		return (uint32_t *)&((pthread_mutex_t *)address)->__data.__list;
	return &((pthread_rwlock_t *)address)->__data.__pad4;
}

/* The stamp of a lock that is known to exist, or NULL if it cannot have one. */
static inline uint32_t *lock_stamp_find(uintptr_t address, enum lock_kind kind)
{
	if (!weft_lock_stamp_allowed[kind])
		return NULL;

	bool is_private = kind == LOCK_MUTEX
				  ? !(((const pthread_mutex_t *)address)->__data.__kind &
				      (GLIBC_MUTEX_ROBUST | GLIBC_MUTEX_SHARED))
				  : !((const pthread_rwlock_t *)address)->__data.__shared;

	return is_private ? lock_stamp_address(address, kind) : NULL;
}

/* For an ordinary mutex, on the uncontended path. */
static inline uint32_t lock_stamp_of_mutex(const pthread_mutex_t *mutex)
{
	return CMM_LOAD_SHARED(*lock_stamp_address((uintptr_t)mutex, LOCK_MUTEX));
}
