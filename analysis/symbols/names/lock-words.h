/* What the name of a function or a type says about locks. */
#pragma once

#include <stdbool.h>

/* What a function does to a lock, as bits. */
enum {
	LOCK_ACTION_TAKE = 1,
	LOCK_ACTION_RELEASE = 2,
	LOCK_ACTION_WAIT = 4,
	LOCK_ACTION_WAKE = 8,
	LOCK_ACTION_CREATE = 16,
};

typedef struct {
	unsigned actions; /* Those that the name would fit; 0 if it is not about locks. */
	bool is_clear;    /* It is about nothing else: Mutex::Lock, but not lock_table. */
	bool of_lock;     /* It is a method of a class that is named like a lock. */
} LockWords;

/* @function is demangled and qualified. */
LockWords lock_words_of_function(const char *function);

/* Whether @type is named like a lock or a guard: pthread_mutex_t, SpinLock, MutexGuard. */
bool lock_words_name_a_lock(const char *type);
