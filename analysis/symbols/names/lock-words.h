/* Guesses from the words in its name whether a function or a type is about locks. */
#pragma once

#include <stdbool.h>

/* These bits say what a function does to a lock. */
enum {
	LOCK_ACTION_TAKE = 1,
	LOCK_ACTION_RELEASE = 2,
	LOCK_ACTION_WAIT = 4,
	LOCK_ACTION_WAKE = 8,
	LOCK_ACTION_CREATE = 16,
};

typedef struct {
	unsigned actions; /* The actions that the name would fit; 0 if it is not about locks. */
	bool is_clear;    /* The name is about nothing else: Mutex::Lock, but not lock_table. */
	bool of_lock;     /* The function is a method of a class that is named like a lock. */
} LockWords;

/* @function must be demangled and qualified. */
LockWords lock_words_of_function(const char *function);

/* Returns whether @type is named like a lock or a guard: pthread_mutex_t, SpinLock, MutexGuard. */
bool lock_words_name_a_lock(const char *type);
