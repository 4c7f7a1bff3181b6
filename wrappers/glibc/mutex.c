/*
 * Checks at start-up that the inline functions leave the same bytes as glibc does. A glibc that
 * works differently, say with lock elision, has to do the locking itself. And any other library
 * that wraps mutexes, such as a sanitizer, has to see every call.
 */
#include "wrappers/glibc/mutex.h"

#include <string.h>

#include "runtime/core/thread.h"
#include "wrappers/glibc/library.h"
#include "wrappers/glibc/real.h"

#define ORDINARY_KINDS (GLIBC_MUTEX_TYPE_MASK + 1)

unsigned mutex_inline_kinds;

static bool have_same_bytes(const pthread_mutex_t *first, const pthread_mutex_t *second)
{
	return memcmp(first->__size, second->__size, sizeof first->__size) == 0;
}

static bool agrees_with_glibc(int kind)
{
	pthread_mutex_t theirs = { .__data.__kind = kind };
	pthread_mutex_t ours = { .__data.__kind = kind };

	return REAL(pthread_mutex_trylock)(&theirs) == 0 &&
	       mutex_trylock_inline(&ours, thread_id()) && have_same_bytes(&ours, &theirs) &&
	       REAL(pthread_mutex_unlock)(&theirs) == 0 &&
	       mutex_unlock_inline(&ours, thread_id()) && have_same_bytes(&ours, &theirs);
}

/* glibc must clear the stamp when it initializes a mutex, and must otherwise ignore it. */
static bool preserves_stamp(int kind)
{
	pthread_mutex_t mutex = { .__data.__kind = kind };
	uint32_t *stamp = lock_stamp_address((uintptr_t)&mutex, LOCK_MUTEX);

	*stamp = UINT32_MAX;
	return REAL(pthread_mutex_lock)(&mutex) == 0 && *stamp == UINT32_MAX &&
	       REAL(pthread_mutex_unlock)(&mutex) == 0 && *stamp == UINT32_MAX &&
	       REAL(pthread_mutex_destroy)(&mutex) == 0 &&
	       REAL(pthread_mutex_init)(&mutex, NULL) == 0 && *stamp == 0;
}

void mutex_check_assumptions(void)
{
	if (!library_is_glibc(REAL(pthread_mutex_lock)) ||
	    !library_is_glibc(REAL(pthread_mutex_trylock)) ||
	    !library_is_glibc(REAL(pthread_mutex_unlock)))
		return;
	for (int kind = 0; kind < ORDINARY_KINDS; kind++) {
		if (!preserves_stamp(kind))
			return;
	}
	CMM_STORE_SHARED(weft_lock_stamp_allowed[LOCK_MUTEX], true);
	for (int kind = 0; kind < ORDINARY_KINDS; kind++) {
		if (!agrees_with_glibc(kind))
			return;
	}
	CMM_STORE_SHARED(mutex_inline_kinds, ORDINARY_KINDS);
}
