/*
 * Decides whether mutexes may be taken and released inline. Any other library that wraps them, such
 * as a sanitizer, has to see every call; and a glibc that does things differently, say with lock
 * elision, has to do them itself.
 */
#include "wrappers/glibc-mutex.h"

#include <gnu/lib-names.h>
#include <string.h>

#include "runtime/find-object.h"
#include "runtime/thread.h"
#include "wrappers/real.h"
#include "wrappers/start.h"

#define ORDINARY_KINDS (GLIBC_MUTEX_TYPE_MASK + 1)

unsigned mutex_inline_kinds;

static bool is_in_glibc(void *function)
{
	struct dl_find_object object;

	return find_object(function, &object) == 0 &&
	       strcmp(basename(object.dlfo_link_map->l_name), LIBC_SO) == 0;
}

static bool are_alike(const pthread_mutex_t *first, const pthread_mutex_t *second)
{
	return memcmp(first->__size, second->__size, sizeof first->__size) == 0;
}

static bool agrees_with_glibc(int kind)
{
	pthread_mutex_t theirs = { .__data.__kind = kind };
	pthread_mutex_t ours = { .__data.__kind = kind };

	return REAL(pthread_mutex_trylock)(&theirs) == 0 && mutex_take(&ours, thread_id()) &&
	       are_alike(&ours, &theirs) && REAL(pthread_mutex_unlock)(&theirs) == 0 &&
	       mutex_give(&ours, thread_id()) && are_alike(&ours, &theirs);
}

void mutex_allow_inline(void)
{
	if (!is_in_glibc(REAL(pthread_mutex_lock)) || !is_in_glibc(REAL(pthread_mutex_trylock)) ||
	    !is_in_glibc(REAL(pthread_mutex_unlock)))
		return;
	for (int kind = 0; kind < ORDINARY_KINDS; kind++) {
		if (!agrees_with_glibc(kind))
			return;
	}
	CMM_STORE_SHARED(mutex_inline_kinds, ORDINARY_KINDS);
}
