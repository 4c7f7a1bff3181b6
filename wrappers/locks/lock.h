/*
 * Takes, tries and releases any lock that has a holder, and records its holds, waits and hand-offs.
 * Each kind of lock describes itself in a lock_type. Only the uncontended mutex has a shorter path,
 * in mutex.c.
 *
 * Everywhere in this folder, @caller is the return address of the program's call, and a NULL
 * @deadline means that the call waits for ever.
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

/* The operations of one kind of lock. All but @try, @block and @unlock may be NULL. */
struct lock_type {
	enum lock_kind kind;
	unsigned flags;
	/* Acts like the blocking call, but returns EBUSY instead of blocking. */
	int (*try)(void *lock);
	int (*block)(void *lock, const struct deadline *deadline);
	int (*unlock)(void *lock);
	int (*owner)(const void *lock);
	/* Whether the lock stays locked after its owner's next unlock. */
	bool (*stays_locked)(const void *lock);
	/* Counts the holds that a thread other than their holder could end with an unlock. */
	unsigned (*releasable_holds)(const void *lock);
	bool (*may_be_shared)(const void *lock);
	/* Looks at the lock's own bits, which waiters in other processes set too. */
	bool (*has_waiters)(const void *lock);
	/* Whether some thread will lock it from inside a condition wait, which no wrapper sees. */
	bool (*may_be_retaken)(const void *lock);
};

int lock_acquire(const struct lock_type *type, void *lock, const struct deadline *deadline,
		 uintptr_t caller);

/* @try is the real function of the call that the program made. */
int lock_try(const struct lock_type *type, void *lock, int (*try)(void *), uintptr_t caller);

int lock_release(const struct lock_type *type, void *lock, uintptr_t caller);

/*
 * Call this after an unlock that saw no waiter beforehand. It records a late hand-off if one has
 * arrived in the meantime. Returns 0, so that it can be a tail call.
 */
int lock_hand_off_late(const struct release *release, uintptr_t caller);

/*
 * Add a hold to the thread's list just after it has taken the lock, and remove it just before the
 * unlock. @outer is the value of LOCK_SITE_OUTER_WORD(), or 0.
 */
void lock_begin_hold(const struct lock_type *type, void *lock, unsigned flags, uint64_t since,
		     uintptr_t caller, uint64_t outer);
void lock_end_hold(const struct lock_type *type, void *lock, struct release *release);

/* Returns the time if a hold that begins now may keep somebody waiting. Otherwise returns 0. */
uint64_t lock_hold_start_time(const struct lock_type *type, const void *lock);

/* Whether the hold that @release ends is keeping anybody waiting. This sets the release's flags. */
bool lock_is_awaited(const struct lock_type *type, struct release *release);

/* Returns a number that changes with each hand-off of a mutex that may be retaken. */
uint32_t lock_count_handoffs(const void *mutex);

/* Whether to record a call from @caller that only the weft:sync_* events carry. */
#define lock_traces_sync(caller) \
	(backend_traces_locks() && backend_traces_waits() && !backend_ignores_caller(caller))

/* c11.c builds on these parts of the pthread wrappers. In glibc, C11's types are the same. */
/* As the clock of a deadline, this stands for the clock that the condition was created with. */
#define CONDITION_CLOCK INT32_MIN
int condition_wait(pthread_cond_t *condition, pthread_mutex_t *mutex,
		   const struct deadline *deadline, uintptr_t caller);
int condition_wake(pthread_cond_t *condition, bool broadcast, uintptr_t caller);

int join_thread(pthread_t thread, void **outcome, const struct deadline *deadline,
		uintptr_t caller);

static inline bool clock_is_supported(clockid_t clock)
{
	return clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC;
}

/* glibc refuses an invalid deadline for an rwlock or a semaphore, even one that is free. */
static inline bool deadline_is_valid(const struct deadline *deadline)
{
	return clock_is_supported(deadline->clock) && deadline->time->tv_nsec >= 0 &&
	       deadline->time->tv_nsec < (long)NS_PER_S;
}

/*
 * Whether the call comes from unoptimized code that only passes its own parameter on, as the inner
 * functions of std::mutex do. Such a site is useless without its callers. The test looks at the
 * instructions just before the call.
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
