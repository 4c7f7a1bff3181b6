/*
 * The allocator wrappers. They forward to the next allocator, which need not be glibc's. When one
 * of the common calls is not recorded, its wrapper is just a test and a jump.
 *
 * Readers of classic traces know only six events. An aligned allocation that has no event of its
 * own is reported as memalign.
 */
#include "runtime/bypass/bypass.h"
#include "wrappers/heap/allocation.h"

#define can_skip(event, size) caa_likely(!classic_is_on(event) && backend_skips_allocation(size))

/*
 * An allocator often builds the rarer calls on the common ones. So the rarer ones go through
 * allocation_begin() whenever the heap is traced, or their bytes would be counted twice.
 */
#define is_untraced(event) (!classic_is_on(event) && backend_heap_mode() == HEAP_OFF)

/*
 * The first malloc() also looks up C++'s operators. dlopen() allocates before it binds any symbol,
 * so this is early enough even if dlopen() is called before our constructor.
 */
static void *malloc_first_call(size_t size);
static void *(*next_malloc)(size_t) = malloc_first_call;

static void *malloc_first_call(size_t size)
{
	next_malloc = REAL(malloc);
	operators_resolve();
	weft_bypass_malloc_reached();
	return next_malloc(size);
}

static NOINLINE void *malloc_slow(size_t size, uintptr_t caller)
{
	struct allocation allocation = allocation_begin(size);
	void *block = next_malloc(size);

	if (allocation_end(&allocation, block, caller))
		classic_emit(malloc, size, block, caller);
	return block;
}

WEFT_EXPORT LINE_ALIGNED void *malloc(size_t size)
{
	return can_skip(malloc, size) ? next_malloc(size) : malloc_slow(size, CALLER());
}

static NOINLINE void free_slow(void *block, uintptr_t caller)
{
	/* Record the free first, so that it precedes any new allocation of the same address. */
	if (!block || block != weft_heap.releasing)
		classic_emit(free, block, caller);
	deallocation_begin(block, caller);
	REAL(free)(block);
	deallocation_end();
}

static void free_first_call(void *block);
static void (*next_free)(void *) = free_first_call;

static void free_first_call(void *block)
{
	next_free = REAL(free);
	next_free(block);
}

/* Most blocks that share a bucket of the set with a recorded one were not recorded themselves. */
static NOINLINE void free_if_wanted(void *block, uintptr_t caller)
{
	if (heap_set_has(block))
		free_slow(block, caller);
	else
		next_free(block);
}

WEFT_EXPORT LINE_ALIGNED void free(void *block)
{
	if (classic_is_on(free) || caa_unlikely(backend_heap_mode() == HEAP_EXACT))
		free_slow(block, CALLER());
	else if (caa_unlikely(heap_set_may_have(block)))
		free_if_wanted(block, CALLER());
	else
		next_free(block);
}

/* The free() that the dynamic linker finds first: the program's own if it has one, else ours. */
static void (*volatile global_free)(void *block) = free;

/*
 * C23 defines these two as free() with a hint, and the wrappers treat them so. An allocator that
 * has its own versions, as jemalloc does, need not call free() from them, and then the free would
 * be missed. An allocator that lacks them still has a free().
 */
WEFT_EXPORT void free_sized(void *block, size_t size)
{
	(void)size;
	global_free(block);
}

WEFT_EXPORT void free_aligned_sized(void *block, size_t alignment, size_t size)
{
	(void)alignment;
	(void)size;
	global_free(block);
}

/* A product that overflows makes the call fail, and then nothing is recorded. */
static NOINLINE void *calloc_slow(size_t count, size_t size, uintptr_t caller)
{
	struct allocation allocation = allocation_begin(count * size);
	void *block = REAL(calloc)(count, size);

	if (allocation_end(&allocation, block, caller))
		classic_emit(calloc, count, size, block, caller);
	return block;
}

WEFT_EXPORT void *calloc(size_t count, size_t size)
{
	return can_skip(calloc, count * size) ? REAL(calloc)(count, size)
					      : calloc_slow(count, size, CALLER());
}

static void *call_realloc(void *old, size_t count, size_t size)
{
	return REAL(realloc)(old, count * size);
}

/* A reallocation is recorded as a free and an allocation, even if the block does not move. */
static NOINLINE void *reallocate(void *(*call)(void *, size_t, size_t), void *old, size_t count,
				 size_t size, uintptr_t caller)
{
	size_t total;

	if (__builtin_mul_overflow(count, size, &total))
		return call(old, count, size);

	struct allocation allocation = allocation_begin(total);
	bool freed = !allocation.nested && deallocation_begin(old, caller);
	void *block = call(old, count, size);

	deallocation_end();
	/* If the call failed, the old block is still live. But for size 0, NULL means freed. */
	if (freed && !block && total)
		weft_heap_restore(allocation.mode, old);
	if (allocation_end(&allocation, block, caller))
		classic_emit(realloc, old, total, block, caller);
	return block;
}

WEFT_EXPORT void *realloc(void *old, size_t size)
{
	if (!deallocation_is_wanted(old) && can_skip(realloc, size))
		return REAL(realloc)(old, size);
	return reallocate(call_realloc, old, 1, size, CALLER());
}

WEFT_EXPORT void *reallocarray(void *old, size_t count, size_t size)
{
	return reallocate(REAL(reallocarray), old, count, size, CALLER());
}

WEFT_EXPORT int posix_memalign(void **block, size_t alignment, size_t size)
{
	if (is_untraced(posix_memalign))
		return REAL(posix_memalign)(block, alignment, size);

	struct allocation allocation = allocation_begin(size);
	int result = REAL(posix_memalign)(block, alignment, size);

	if (allocation_end(&allocation, result == 0 ? *block : NULL, CALLER()))
		classic_emit(posix_memalign, *block, alignment, size, result, CALLER());
	return result;
}

static void *allocate_aligned(void *(*call)(size_t, size_t), size_t alignment, size_t size,
			      uintptr_t caller)
{
	if (is_untraced(memalign))
		return call(alignment, size);

	struct allocation allocation = allocation_begin(size);
	void *block = call(alignment, size);

	if (allocation_end(&allocation, block, caller))
		classic_emit(memalign, alignment, size, block, caller);
	return block;
}

WEFT_EXPORT void *memalign(size_t alignment, size_t size)
{
	return allocate_aligned(REAL(memalign), alignment, size, CALLER());
}

WEFT_EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
	return allocate_aligned(REAL(aligned_alloc), alignment, size, CALLER());
}

static void *allocate_pages(void *(*call)(size_t), size_t size, uintptr_t caller)
{
	if (is_untraced(memalign))
		return call(size);

	struct allocation allocation = allocation_begin(size);
	void *block = call(size);

	if (allocation_end(&allocation, block, caller))
		classic_emit(memalign, getpagesize(), size, block, caller);
	return block;
}

WEFT_EXPORT void *valloc(size_t size)
{
	return allocate_pages(REAL(valloc), size, CALLER());
}

WEFT_EXPORT void *pvalloc(size_t size)
{
	return allocate_pages(REAL(pvalloc), size, CALLER());
}
