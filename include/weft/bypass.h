/*
 * A bypass is a way in which calls can go round the wrappers. The process looks for bypasses in
 * what the dynamic linker has loaded and bound, and writes its findings to the arena. Often only a
 * function's machine code shows whether it passes its calls on to the wrappers, so the analysis
 * decides which findings matter.
 */
#pragma once

#include <stdint.h>

#define ARENA_BYPASSES 1024

/* These numbers are written to the trace, so they never change. 0 marks an unused entry. */
enum bypass_cause {
	/* The module defines the function, and is searched before weft. */
	BYPASS_EARLIER = 1,
	/* Callers are bound to the module's definition, although it is not searched first. */
	BYPASS_OWN = 2,
	/* weft forwards to the module's definition, which the module may also call directly. */
	BYPASS_NEXT = 3,
	/* The module imports the function, and searches its dependencies first (RTLD_DEEPBIND). */
	BYPASS_SCOPE = 4,
	/* The module imports dlmopen(). With no function named, dlmopen() has been used. */
	BYPASS_NAMESPACE = 5,
	/* The module imports a function that does a wrapped function's work under another name. */
	BYPASS_DIRECT = 6,
	/* The module imports the function, but the drop-in library that wraps it is not loaded. */
	BYPASS_UNWRAPPED = 7,
	/* The module may have definitions that it does not export. Only its file can show them. */
	BYPASS_UNEXPORTED = 8,
	BYPASS_CAUSES
};

/* Groups of functions that a program replaces together. */
enum bypass_group {
	BYPASS_MALLOC = 0,
	BYPASS_NEW = 1,
	BYPASS_LOCKS = 2,
	BYPASS_HOOKS = 3,
	BYPASS_GROUPS /* In a finding, this stands for every group. */
};

/*
 * A module that defines one of these has its own allocator, locks or hooks. A finding names the
 * first one that applies, so each group starts with its best-known function.
 */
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
	uint8_t cleared; /* Set once the bypass has turned out to hide nothing. */
	uint32_t module;
	char function[32]; /* The first function that the finding applies to, or empty. */
};
