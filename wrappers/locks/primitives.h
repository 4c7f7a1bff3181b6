/* What other wrappers use of the pthread ones. glibc gives C11's types the same layouts. */
#pragma once

#include "wrappers/locks/lock.h"

extern __attribute__((visibility("hidden"))) const struct lock_type mutex_type;

int mutex_try(pthread_mutex_t *mutex, uintptr_t caller);

/* As the clock of a deadline, this stands for the clock that the condition was created with. */
#define CONDITION_CLOCK INT32_MIN
int condition_wait(pthread_cond_t *condition, pthread_mutex_t *mutex,
		   const struct deadline *deadline, uintptr_t caller);
int condition_wake(pthread_cond_t *condition, bool broadcast, uintptr_t caller);

int join_thread(pthread_t thread, void **outcome, const struct deadline *deadline,
		uintptr_t caller);
