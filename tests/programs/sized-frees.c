/*
 * With ALLOCATOR, this is a library whose sized frees do not call free(), like jemalloc's. With
 * FORWARDER they do call it, like glibc's. Otherwise it is a program that uses such a library, and
 * OWN_ALLOCATOR gives that program a pool of its own.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>

void free_sized(void *block, size_t size);
void free_aligned_sized(void *block, size_t alignment, size_t size);

#if defined(ALLOCATOR) || defined(FORWARDER)

#ifdef ALLOCATOR
#define RELEASE ((void (*)(void *))dlsym(RTLD_NEXT, "free"))
#else
#define RELEASE free
#endif

void free_sized(void *block, size_t size)
{
	(void)size;
	RELEASE(block);
}

void free_aligned_sized(void *block, size_t alignment, size_t size)
{
	(void)alignment;
	(void)size;
	RELEASE(block);
}

#else

#ifdef OWN_ALLOCATOR
static _Alignas(64) char pool[1 << 20];
static size_t used;

void *malloc(size_t size)
{
	char *block = pool + used;

	used += (size + 63) & ~(size_t)63;
	return used <= sizeof pool ? block : NULL;
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return alignment <= 64 ? malloc(size) : NULL;
}

void free(void *block)
{
	(void)block;
}
#endif

int main(void)
{
	void *volatile plain = malloc(100);
	void *volatile aligned = aligned_alloc(64, 256);

	free_sized(plain, 100);
	free_aligned_sized(aligned, 64, 256);
	return 0;
}

#endif
