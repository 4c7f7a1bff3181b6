// Has an allocator of its own, which its atfork handlers keep locked across a fork, as jemalloc's
// do. Anybody who allocates between those handlers deadlocks.
#include "harmless.h"

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void __libc_free(void *block);

static pthread_mutex_t heap = PTHREAD_MUTEX_INITIALIZER;

static void lock(void)
{
	pthread_mutex_lock(&heap);
}

static void unlock(void)
{
	pthread_mutex_unlock(&heap);
}

void *malloc(size_t size)
{
	lock();
	void *block = __libc_malloc(size);
	unlock();
	return block;
}

void *calloc(size_t count, size_t size)
{
	lock();
	void *block = __libc_calloc(count, size);
	unlock();
	return block;
}

void free(void *block)
{
	lock();
	__libc_free(block);
	unlock();
}

static void register_handlers(void)
{
	CHECK(pthread_atfork(lock, unlock, unlock) == 0);
}

#ifdef EARLY
__attribute__((section(".preinit_array"), used)) static void (*entry)(void) = register_handlers;
#else
__attribute__((section(".init_array"), used)) static void (*entry)(void) = register_handlers;
#endif

static void child(int unused)
{
	(void)unused;
	leave_mark(70001);
}

int main(void)
{
	start_busy_threads();
	in_children(child, 5, 0);
	stop_busy_threads();
	puts("ok");
}
