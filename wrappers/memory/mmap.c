/*
 * Wraps the calls that map memory and move the break. Only `weft record` has these wrappers.
 * glibc's own calls, for malloc() and for threads' stacks, do not reach them.
 */
#include <sys/syscall.h>

#include "wrappers/mapping-call.h"

WEFT_EXPORT void *mmap(void *wish, size_t size, int protection, int flags, int file, off_t offset)
{
	return mapping_call_end_mmap(REAL(mmap)(wish, size, protection, flags, file, offset), size,
				     flags, CALLER());
}

WEFT_EXPORT void *mmap64(void *wish, size_t size, int protection, int flags, int file,
			 off64_t offset)
{
	return mapping_call_end_mmap(REAL(mmap64)(wish, size, protection, flags, file, offset),
				     size, flags, CALLER());
}

WEFT_EXPORT int munmap(void *address, size_t size)
{
	uint64_t began = mapping_call_begin(size, CALLER());

	return mapping_call_end_munmap(REAL(munmap)(address, size), began, address, size, CALLER());
}

/* It is declared with the last argument that the kernel takes, instead of "...". */
WEFT_EXPORT void *mremap_wrapper(void *old, size_t old_size, size_t size, int flags,
				 void *wish) __asm__("mremap");

void *mremap_wrapper(void *old, size_t old_size, size_t size, int flags, void *wish)
{
	uint64_t began = mapping_call_begin(old_size - MIN(size, old_size), CALLER());

	return mapping_call_end_mremap(REAL(mremap)(old, old_size, size, flags, wish), began, old,
				       old_size, size, flags, CALLER());
}

long mapping_call_directly(uintptr_t caller, long number, long a, long b, long c, long d, long e,
			   long f)
{
	void *address = (void *)a;
	size_t size = b;
	size_t new_size = number == SYS_mremap ? c : 0;
	int flags = (int)d;
	uint64_t began =
		number == SYS_mmap ? 0 : mapping_call_begin(size - MIN(new_size, size), caller);
	long result = REAL(syscall)(number, a, b, c, d, e, f);

	if (number == SYS_mmap)
		mapping_call_end_mmap((void *)result, size, flags, caller);
	else if (number == SYS_munmap)
		mapping_call_end_munmap((int)result, began, address, size, caller);
	else
		mapping_call_end_mremap((void *)result, began, address, size, new_size, flags,
					caller);
	return result;
}

static void record_break(uint64_t began, uintptr_t from, uintptr_t to, uintptr_t caller)
{
	if (began && to > from)
		mapping_call_record((struct mapping_entry){ .address = from, .size = to - from },
				    caller);
	else if (began && to < from)
		mapping_call_record((struct mapping_entry){ .began = began,
							    .old_address = to,
							    .old_size = from - to },
				    caller);
}

WEFT_EXPORT void *sbrk(intptr_t step)
{
	uint64_t began = mapping_call_begin(step < 0 ? -(size_t)step : 0, CALLER());
	void *before = REAL(sbrk)(step);

	if (before != (void *)-1)
		record_break(began, (uintptr_t)before, (uintptr_t)before + step, CALLER());
	return before;
}

/* glibc's brk() also succeeds if the address is too low and nothing moves. */
WEFT_EXPORT int brk(void *wish)
{
	if (!mapping_call_is_wanted(CALLER()))
		return REAL(brk)(wish);

	uintptr_t before = (uintptr_t)REAL(sbrk)(0);
	uint64_t began = mapping_call_begin(before - MIN((uintptr_t)wish, before), CALLER());
	int result = REAL(brk)(wish);

	if (result == 0)
		record_break(began, before, (uintptr_t)REAL(sbrk)(0), CALLER());
	return result;
}
