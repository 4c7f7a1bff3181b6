// An allocator over a static pool. With -DFORWARD it passes its calls on instead, except for those
// that come while it looks up the next malloc().
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

static _Alignas(16) char pool[1 << 20];
static atomic_size_t used;

__attribute__((noinline)) void *malloc(size_t size)
{
#ifdef FORWARD
	static void *(*next)(size_t);
	static volatile bool is_looking;

	if (!next && !is_looking) {
		is_looking = true;
		next = dlsym(RTLD_NEXT, "malloc");
	}
	if (next)
		return next(size);
#endif
	return pool + atomic_fetch_add(&used, (size + 15) / 16 * 16);
}

void free(void *block)
{
	(void)block;
}
