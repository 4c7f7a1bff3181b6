/*
 * Reads the fields of glibc's pthread_rwlock_t. The fields are part of glibc's ABI, but the meaning
 * of their bits is not, so it is checked at start-up. If it has changed, each function here gives
 * an answer that is safe but less informative.
 */
#pragma once

#include <stdbool.h>

/* Makes that check, and decides whether rwlocks may be stamped. Called at start-up. */
void rwlock_check_assumptions(void);

/* Returns the tid of the thread that has the lock for writing, or 0. */
int rwlock_writer(const void *lock);

/* Returns the number of holds for reading, or 0 if it is unknown. */
unsigned rwlock_readers(const void *lock);

bool rwlock_is_shared(const void *lock);

/* May return true when nobody waits. That only costs a hand-off that was not needed. */
bool rwlock_has_waiters(const void *lock);
