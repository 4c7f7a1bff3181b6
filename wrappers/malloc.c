/*
 * The allocator wrappers of liblttng-ust-libc-wrapper.so. They forward to the next allocator,
 * which need not be glibc's.
 *
 * Readers of classic traces know six events, so the aligned allocations that have none of their
 * own are reported as memalign.
 */
#include "runtime/thread.h"
#include "wrappers/real.h"
#include "wrappers/way.h"

/* An allocator may build one of its functions on another, and the inner call is not an event. */
#define is_recorded(event) (classic_is_on(event) && !weft_thread.in_allocator)

#define in_allocator(call)                         \
	({                                         \
		weft_thread.in_allocator = true;   \
		cmm_barrier();                     \
		__typeof__(call) outcome = (call); \
		cmm_barrier();                     \
		weft_thread.in_allocator = false;  \
		outcome;                           \
	})

WEFT_EXPORT void *malloc(size_t size)
{
	if (!is_recorded(malloc))
		return REAL(malloc)(size);

	void *block = in_allocator(REAL(malloc)(size));

	weft_classic_malloc(size, block, CALLER());
	return block;
}

WEFT_EXPORT void free(void *block)
{
	/* First, so that no allocation of the same address can overtake it. */
	if (is_recorded(free))
		weft_classic_free(block, CALLER());
	REAL(free)(block);
}

WEFT_EXPORT void *calloc(size_t count, size_t size)
{
	if (!is_recorded(calloc))
		return REAL(calloc)(count, size);

	void *block = in_allocator(REAL(calloc)(count, size));

	weft_classic_calloc(count, size, block, CALLER());
	return block;
}

WEFT_EXPORT void *realloc(void *old, size_t size)
{
	if (!is_recorded(realloc))
		return REAL(realloc)(old, size);

	void *block = in_allocator(REAL(realloc)(old, size));

	weft_classic_realloc(old, size, block, CALLER());
	return block;
}

WEFT_EXPORT int posix_memalign(void **block, size_t alignment, size_t size)
{
	if (!is_recorded(posix_memalign))
		return REAL(posix_memalign)(block, alignment, size);

	int result = in_allocator(REAL(posix_memalign)(block, alignment, size));

	weft_classic_posix_memalign(*block, alignment, size, result, CALLER());
	return result;
}

static void *allocate_aligned(void *(*allocate)(size_t, size_t), size_t alignment, size_t size,
			      uintptr_t caller)
{
	if (!is_recorded(memalign))
		return allocate(alignment, size);

	void *block = in_allocator(allocate(alignment, size));

	weft_classic_memalign(alignment, size, block, caller);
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

static void *allocate_pages(void *(*allocate)(size_t), size_t size, uintptr_t caller)
{
	if (!is_recorded(memalign))
		return allocate(size);

	void *block = in_allocator(allocate(size));

	weft_classic_memalign(getpagesize(), size, block, caller);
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
