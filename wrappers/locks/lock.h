/*
 * How any lock that has a holder is taken, tried and released. Each kind describes itself in a
 * lock_type; the uncontended mutex alone has a shorter way, in mutex.c.
 */
#pragma once

#include <string.h>

#include "runtime/core/guard.h"
#include "runtime/locks/contention.h"
#include "runtime/locks/holds.h"
#include "runtime/locks/lock-site.h"
#include "runtime/locks/waiters.h"

struct deadline {
	clockid_t clock;
	const struct timespec *time;
};

/* The functions after the first three may be NULL. */
struct lock_type {
	enum lock_kind kind;
	unsigned flags;
	int (*try)(void *lock); /* As a blocking call would begin: EBUSY if it would block. */
	int (*block)(void *lock, const struct deadline *deadline);
	int (*unlock)(void *lock);
	int (*owner)(const void *lock);
	bool (*stays_locked)(const void *lock); /* After the owner's next unlock. */
	/* How many holds there are that an unlock by a thread other than their own could end. */
	unsigned (*releasable_holds)(const void *lock);
	bool (*may_be_shared)(const void *lock);
	/* By the lock's own marks, which other processes' waiters make too. */
	bool (*has_waiters)(const void *lock);
};

/* @deadline is NULL for a call that waits for ever. */
int lock_acquire(const struct lock_type *type, void *lock, const struct deadline *deadline,
		 uintptr_t caller);

/* @try is the program's own call. */
int lock_try(const struct lock_type *type, void *lock, int (*try)(void *), uintptr_t caller);

int lock_release(const struct lock_type *type, void *lock, uintptr_t caller);

/* Somebody may have begun to wait during an unlock that had seen nobody. Returns 0. */
int lock_hand_off_late(const struct release *release, uintptr_t caller);

/*
 * For a condition wait: the calling thread has just taken the lock, or is about to release it.
 * @outer is as in runtime/locks/lock-site.h, or 0.
 */
void lock_begin_hold(const struct lock_type *type, void *lock, unsigned flags, uint64_t since,
		     uintptr_t caller, uint64_t outer);
void lock_end_hold(const struct lock_type *type, void *lock, struct release *release);

/* The time, if a hold that begins now needs one. */
uint64_t lock_hold_start_time(const struct lock_type *type, const void *lock);

/* Whether the hold that @release ends is keeping anybody waiting. */
bool lock_is_awaited(const struct lock_type *type, const struct release *release);

static inline bool clock_is_supported(clockid_t clock)
{
	return clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC;
}

/* glibc refuses any other for an rwlock or a semaphore, even one that is free. */
static inline bool deadline_is_valid(const struct deadline *deadline)
{
	return clock_is_supported(deadline->clock) && deadline->time->tv_nsec >= 0 &&
	       deadline->time->tv_nsec < (long)NS_PER_S;
}

/*
 * Whether the call was made by unoptimized code that only passes its own parameter on, as
 * std::mutex's insides do. Such a site says nothing without its callers.
 */
static inline bool site_is_pass_through(uintptr_t caller)
{
#ifdef __x86_64__
	const uint32_t gcc = 0xc78948f8;   /* mov -8(%rbp), %rax; mov %rax, %rdi */
	const uint32_t clang = 0xf87d8b48; /* mov -8(%rbp), %rdi; or from -16 */
	uint32_t before_call;

	memcpy(&before_call, (const char *)caller - 9, sizeof before_call);
	return before_call == gcc || (before_call | 0x08000000) == clang;
#else
	const uint32_t gcc = 0xf9400fe0;   /* ldr x0, [sp, 24] */
	const uint32_t clang = 0xf94007e0; /* ldr x0, [sp, 8]; or from [sp] */
	uint32_t before_call = ((const uint32_t *)caller)[-2];

	return before_call == gcc || (before_call | 0x400) == clang;
#endif
}
