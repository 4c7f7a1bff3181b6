#include "wrappers/glibc/real.h"

#include <errno.h>
#include <stdbool.h>

#include "unwind/find-object.h"

struct real_calls real;

#ifdef __x86_64__
/* Not strncmp(): AddressSanitizer calls a wrapper before its own string functions work. */
static bool begins_with(const char *name, const char *prefix)
{
	while (*prefix && *name == *prefix) {
		name++;
		prefix++;
	}
	return !*prefix;
}
#endif

/* For a function of which glibc also keeps an older version that behaves differently. Else NULL. */
static const char *current_version(const char *name)
{
#ifdef __x86_64__
	if (begins_with(name, "pthread_cond_"))
		return begins_with(name, "pthread_cond_clockwait") ? NULL : "GLIBC_2.3.2";
	if (begins_with(name, "posix_spawn"))
		return "GLIBC_2.15";
	if (begins_with(name, "timer_create"))
		return "GLIBC_2.34";
#else
	(void)name;
#endif
	return NULL;
}

static bool are_in_one_object(const void *first, const void *second)
{
	struct dl_find_object a;
	struct dl_find_object b;

	return find_object(first, &a) == 0 && find_object(second, &b) == 0 &&
	       a.dlfo_link_map == b.dlfo_link_map;
}

/*
 * A look-up that succeeds frees the last error. dlerror() would call realloc(), which crashes a
 * program that has replaced only malloc() and free().
 */
void real_clear_dlerror(void)
{
	(void)!dlsym(RTLD_DEFAULT, "dlsym");
}

static void *find(const char *name)
{
	void *function = dlsym(RTLD_NEXT, name);
	const char *version = function ? current_version(name) : NULL;
	void *current = version ? dlvsym(RTLD_NEXT, name, version) : function;

	/* A library that is linked after libc finds nothing, and its wrappers are never called. */
	if (!current)
		real_clear_dlerror();

	/*
	 * Before glibc 2.36, dlsym() finds the oldest version. dlvsym() passes over an interposer
	 * that has no versions, so it may only choose within the library that dlsym() found.
	 */
	return current == function || are_in_one_object(current, function) ? current : function;
}

void real_resolve(void)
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
