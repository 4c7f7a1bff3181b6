/* A library to preload. It makes dlsym fail for one of liblttng-ust's fork hooks. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>

#define HIDDEN_SYMBOL "lttng_ust_urcu_before_fork"

/* It must end in a jump, since what RTLD_NEXT finds depends on the caller. */
void *dlsym(void *library, const char *name)
{
	__typeof__(dlsym) *real = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");

	return real(library, strcmp(name, HIDDEN_SYMBOL) == 0 ? "no such symbol" : name);
}
