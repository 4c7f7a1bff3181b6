/* What C11's wrappers share with the pthread ones. In glibc, its types are the same. */
#pragma once

#include "wrappers/locks/lock.h"

extern __attribute__((visibility("hidden"))) const struct lock_type mutex_type;

int mutex_try(pthread_mutex_t *mutex, uintptr_t caller);

/* @deadline is NULL for none, and has the clock CONDITION_CLOCK for the condition's own. */
#define CONDITION_CLOCK INT32_MIN
int condition_wait(pthread_cond_t *condition, pthread_mutex_t *mutex,
		   const struct deadline *deadline, uintptr_t caller);
int condition_wake(pthread_cond_t *condition, bool broadcast, uintptr_t caller);

int join_thread(pthread_t thread, void **outcome, const struct deadline *deadline,
		uintptr_t caller);
