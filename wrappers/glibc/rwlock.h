/*
 * What glibc keeps inside a pthread_rwlock_t. The fields are part of its ABI, but the meaning of
 * their bits is not. So glibc-rwlock.c tries them at start-up, and if they have changed, each
 * function here gives an answer that is merely less informative.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Called once, when the library is loaded. */
void rwlock_check_assumptions(void);

/* The thread that has the lock for writing, or 0. */
int rwlock_writer(const void *lock);

/* How many holds for reading it has, or 0. */
unsigned rwlock_readers(const void *lock);

bool rwlock_is_shared(const void *lock);

/* It may say so when nobody waits, which costs a hand-off that was not needed. */
bool rwlock_has_waiters(const void *lock);
