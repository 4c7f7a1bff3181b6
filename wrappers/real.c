#include "wrappers/real.h"

#include <errno.h>
#include <stdbool.h>

struct real_calls real;

static void *find(const char *name)
{
	void *function = dlsym(RTLD_NEXT, name);

	/*
	 * A library that is linked after libc finds nothing, and its wrappers are never called.
	 * dlerror() gives up its memory on the second call.
	 */
	if (!function && dlerror())
		dlerror();
	return function;
}

__attribute__((constructor)) void real_resolve(void)
{
	static bool done;
	int saved_errno = errno;

	if (done)
		return;
#define REAL_FIND(name) real.name = (__typeof__(real.name))find(#name);
	REAL_CALLS(REAL_FIND)
#undef REAL_FIND
	done = true;
	errno = saved_errno;
}
