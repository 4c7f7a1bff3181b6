/*
 * Finds glibc's count of running threads. glibc exports it for debuggers, together with a
 * description whose first word is the count's width in bits.
 */
#pragma once

#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>

/* Returns NULL if this glibc does not export the count. It calls dlsym(). */
static inline unsigned *thread_count_find(void)
{
	const uint32_t *bits = dlsym(RTLD_DEFAULT, "_thread_db___nptl_nthreads");

	if (!bits || *bits != 8 * sizeof(unsigned))
		return NULL;
	return dlsym(RTLD_DEFAULT, "__nptl_nthreads");
}
