/* A library to preload. It makes dlsym fail for the name that HIDDEN_SYMBOL is defined as. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>

/* It must end in a jump, since what RTLD_NEXT finds depends on the caller. */
void *dlsym(void *library, const char *name)
{
	__typeof__(dlsym) *real = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");

	return real(library, strcmp(name, HIDDEN_SYMBOL) == 0 ? "no such symbol" : name);
}
