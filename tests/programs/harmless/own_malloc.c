// Replaces the malloc family with a bump allocator guarded by a pthread mutex.
// libc must use it too, and a lock wrapper that allocates must not re-enter it and deadlock.
#include "harmless.h"

#include <malloc.h>

enum {
	ARENA_SIZE = 256 << 20,
	HEADER = 16
};

static _Alignas(4096) char arena[ARENA_SIZE];
static size_t used;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void *memalign(size_t alignment, size_t size)
{
	char *p = NULL;

	if (alignment < HEADER)
		alignment = HEADER;
	pthread_mutex_lock(&lock);
	size_t start = (used + HEADER + alignment - 1) & -alignment;
	if (start < ARENA_SIZE && size < ARENA_SIZE - start) {
		p = arena + start;
		((size_t *)p)[-1] = size;
		used = start + size;
	}
	pthread_mutex_unlock(&lock);
	return p;
}

void *malloc(size_t size)
{
	return memalign(HEADER, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return memalign(alignment, size);
}

int posix_memalign(void **out, size_t alignment, size_t size)
{
	return (*out = memalign(alignment, size)) ? 0 : ENOMEM;
}

size_t malloc_usable_size(void *p)
{
	return p ? ((size_t *)p)[-1] : 0;
}

// Nothing is ever reused, which is also why calloc has no need to clear memory.
void free(void *p)
{
	(void)p;
}

void *calloc(size_t count, size_t size)
{
	return __builtin_mul_overflow(count, size, &size) ? NULL : malloc(size);
}

void *realloc(void *old, size_t size)
{
	size_t old_size = malloc_usable_size(old);
	void *p = malloc(size);

	if (p && old)
		memcpy(p, old, old_size < size ? old_size : size);
	return p;
}

static void *work(void *unused)
{
	(void)unused;
	for (int i = 0; i < 500; i++) {
		char *copy = strdup("text");

		CHECK((uintptr_t)copy - (uintptr_t)arena < ARENA_SIZE);
		free(copy);
	}
	return NULL;
}

int main(void)
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
	work(NULL);
	free(malloc(70001));
	CHECK(pthread_join(thread, NULL) == 0);
	puts("ok");
}
