#include "wrappers/glibc/real.h"

#include <errno.h>
#include <stdbool.h>

#include "wrappers/glibc/binding.h"
#include "wrappers/glibc/library.h"

struct real_calls real;

#ifdef __x86_64__
/* This avoids strncmp(): AddressSanitizer calls a wrapper before its string functions work. */
static bool begins_with(const char *name, const char *prefix)
{
	while (*prefix && *name == *prefix) {
		name++;
		prefix++;
	}
	return !*prefix;
}
#endif

/* Returns the symbol version to ask for if glibc also has an older one that differs, or NULL. */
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

/*
 * Call this after a look-up has failed, so that the program finds no error in dlerror().
 *
 * A look-up that succeeds frees the last error. dlerror() would call realloc(), which crashes a
 * program that has replaced only malloc() and free().
 */
static void clear_dlerror(void)
{
	(void)!dlsym(RTLD_DEFAULT, "dlsym");
}

void *real_find(const char *name)
{
#ifndef WEFT_DROPIN
	if (binding_is_late())
		return binding_find(name);
#endif

	void *function = dlsym(RTLD_NEXT, name);
	const char *version = function ? current_version(name) : NULL;
	void *current = version ? dlvsym(RTLD_NEXT, name, version) : function;

	/* A library that is linked after libc finds nothing, and its wrappers are never called. */
	if (!current)
		clear_dlerror();

	/*
	 * Before glibc 2.36, dlsym() finds the oldest version. But dlvsym() skips an interposer
	 * that has no versions, so its result counts only if it is in the library that dlsym()
	 * found.
	 */
	const struct link_map *library = current != function ? library_of(current) : NULL;

	return library && library == library_of(function) ? current : function;
}

void real_resolve(void)
{
	static bool done;
	int saved_errno = errno;

	if (done)
		return;
#define REAL_FIND(name) real.name = (__typeof__(real.name))real_find(#name);
	REAL_CALLS(REAL_FIND)
#undef REAL_FIND
	done = true;
	errno = saved_errno;
}
