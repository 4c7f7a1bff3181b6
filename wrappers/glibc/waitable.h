/*
 * Reads the fields of glibc's semaphores, conditions, barriers and once flags. Processes with
 * different versions of glibc can share the first three, so these fields do not move.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <urcu/system.h>

#define GLIBC_FUTEX_SHARED 128
#define GLIBC_CONDITION_SHARED 1
#define GLIBC_CONDITION_MONOTONIC 2
#define GLIBC_CONDITION_WAITERS_SHIFT 3
#define GLIBC_ONCE_DONE 2

struct glibc_semaphore {
	uint32_t value;
	uint32_t waiters;
	int32_t sharing;
};

struct glibc_barrier {
	uint32_t arrivals;
	uint32_t round;
	uint32_t count;
	int32_t sharing;
};

static inline bool semaphore_is_shared(const void *semaphore)
{
	return ((const struct glibc_semaphore *)semaphore)->sharing == GLIBC_FUTEX_SHARED;
}

static inline bool semaphore_has_waiters(const void *semaphore)
{
	return CMM_LOAD_SHARED(((const struct glibc_semaphore *)semaphore)->waiters);
}

static inline bool barrier_is_shared(const void *barrier)
{
	return ((const struct glibc_barrier *)barrier)->sharing == GLIBC_FUTEX_SHARED;
}

static inline bool condition_is_shared(const pthread_cond_t *condition)
{
	return CMM_LOAD_SHARED(condition->__data.__wrefs) & GLIBC_CONDITION_SHARED;
}

static inline bool condition_has_waiters(const pthread_cond_t *condition)
{
	return CMM_LOAD_SHARED(condition->__data.__wrefs) >> GLIBC_CONDITION_WAITERS_SHIFT;
}

static inline clockid_t condition_clock(const pthread_cond_t *condition)
{
	return CMM_LOAD_SHARED(condition->__data.__wrefs) & GLIBC_CONDITION_MONOTONIC
		       ? CLOCK_MONOTONIC
		       : CLOCK_REALTIME;
}

/* If it returns true, the caller also sees all that the routine wrote. */
static inline bool once_is_done(const pthread_once_t *once)
{
	return __atomic_load_n(once, __ATOMIC_ACQUIRE) & GLIBC_ONCE_DONE;
}
