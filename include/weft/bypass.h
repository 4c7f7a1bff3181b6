/*
 * The ways in which calls can go round the wrappers. The process looks for them in what the dynamic
 * linker has loaded and bound, and leaves what it finds in the arena. Whether a function passes its
 * calls on to the wrappers can often be told only from its code, so the analysis has the last word.
 */
#pragma once

#include <stdint.h>

#define ARENA_BYPASSES 1024

/* These numbers reach the trace, and so never change. 0 is an entry that is not in use. */
enum bypass_cause {
	/* The module defines the function, and is searched before weft. */
	BYPASS_EARLIER = 1,
	/* It is searched after weft or not at all, but callers are bound to its definition. */
	BYPASS_OWN = 2,
	/* weft forwards to its definition, which its own code may also call directly. */
	BYPASS_NEXT = 3,
	/* It imports the function, and looks in its own dependencies first: RTLD_DEEPBIND. */
	BYPASS_SCOPE = 4,
	/* It imports dlmopen(), or was loaded by it if there is no function. */
	BYPASS_NAMESPACE = 5,
	/* It imports a function that does a wrapped one's work under another name. */
	BYPASS_DIRECT = 6,
	/* It imports the function, and the drop-in's library for that is not loaded. */
	BYPASS_UNWRAPPED = 7,
	/* It may have definitions that it does not export, which only its file shows. */
	BYPASS_UNEXPORTED = 8,
	BYPASS_CAUSES
};

/* Functions that are replaced together. */
enum bypass_group {
	BYPASS_MALLOC = 0,
	BYPASS_NEW = 1,
	BYPASS_LOCKS = 2,
	BYPASS_HOOKS = 3,
	BYPASS_GROUPS /* As the group of a finding: all of them. */
};

/* The functions by which another allocator, lock or hook is known, the most telling first. */
/* clang-format off */
#define BYPASS_FUNCTIONS(X) \
	X(MALLOC, malloc) X(MALLOC, calloc) X(MALLOC, realloc) X(MALLOC, posix_memalign) \
	X(MALLOC, aligned_alloc) X(MALLOC, memalign) \
	X(NEW, _Znwm) X(NEW, _Znam) X(NEW, _ZnwmSt11align_val_t) X(NEW, _ZnamSt11align_val_t) \
	X(LOCKS, pthread_mutex_lock) X(LOCKS, pthread_mutex_unlock) \
	X(LOCKS, pthread_mutex_timedlock) X(LOCKS, pthread_rwlock_rdlock) \
	X(LOCKS, pthread_rwlock_wrlock) X(LOCKS, pthread_spin_lock) X(LOCKS, pthread_cond_wait) \
	X(LOCKS, pthread_cond_timedwait) \
	X(HOOKS, __cyg_profile_func_enter)
/* clang-format on */

struct arena_bypass {
	uint8_t cause; /* Written last. */
	uint8_t group;
	uint8_t cleared; /* It has turned out to hide nothing. */
	uint32_t module;
	char function[32]; /* The first of those that it concerns, or empty. */
};
