/*
 * Distinguishes a lock from an earlier one at the same address when no call marks the change. For
 * example, no function initializes or destroys a std::mutex.
 *
 * glibc's mutexes and rwlocks have a few bytes that glibc never uses, and that every initializer
 * and constructor sets to zero. weft writes the lock's generation there, and calls that the stamp.
 * A lock without a stamp is a new one, whether its memory was reused by malloc, a stack frame,
 * mmap, dlopen or a pool.
 *
 * weft may touch a lock's memory only during the program's own call on that lock, and never after
 * an unlock.
 */
#pragma once

#include <pthread.h>

#include "runtime/core/process.h"

/* No stamp fits these kinds: the robust list uses its bytes, or other processes would see it. */
#define GLIBC_MUTEX_ROBUST 16
#define GLIBC_MUTEX_SHARED 128

/* The wrappers set each kind at start-up, once they have seen glibc leave its stamp alone. */
extern WEFT_SHARED bool weft_lock_stamp_allowed[LOCK_KINDS];

/* Returns where a lock of this kind would have its stamp. This does not touch the lock. */
static inline uint32_t *lock_stamp_address(uintptr_t address, enum lock_kind kind)
{
	if (kind == LOCK_MUTEX)
		return (uint32_t *)&((pthread_mutex_t *)address)->__data.__list;
	return &((pthread_rwlock_t *)address)->__data.__pad4;
}

/* Returns the address of the lock's stamp, or NULL if it cannot have one. This reads the lock. */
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

/* Reads the stamp of a mutex that is known to be ordinary. This is for the uncontended path. */
static inline uint32_t lock_stamp_of_mutex(const pthread_mutex_t *mutex)
{
	return CMM_LOAD_SHARED(*lock_stamp_address((uintptr_t)mutex, LOCK_MUTEX));
}
