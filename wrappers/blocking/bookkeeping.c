/*
 * Wraps calls that do not block, but change what weft knows about those that do. They close or make
 * a descriptor, or jump out of a signal handler and so leave the interrupted call for good.
 */
#undef _FORTIFY_SOURCE /* It would give longjmp() another name. */

#include "wrappers/blocking-call.h"

#ifndef WEFT_DROPIN /* The drop-in has these in wrappers/descriptors.c. */
WEFT_EXPORT int close(int descriptor)
{
	before_closing(descriptor, descriptor, CALLER());
	return REAL(close)(descriptor);
}

WEFT_EXPORT int close_range(unsigned first, unsigned last, int flags)
{
	if (!(flags & CLOSE_RANGE_CLOEXEC))
		before_closing(first, last, CALLER());
	return REAL(close_range)(first, last, flags);
}

WEFT_EXPORT void closefrom(int lowest)
{
	before_closing(lowest < 0 ? 0 : lowest, ~0U, CALLER());
	REAL(closefrom)(lowest);
}

WEFT_EXPORT int dup2(int source, int target)
{
	int result = REAL(dup2)(source, target);

	weft_file_table_note_replaced(result);
	return result;
}

WEFT_EXPORT int dup3(int source, int target, int flags)
{
	int result = REAL(dup3)(source, target, flags);

	weft_file_table_note_replaced(result);
	return result;
}
#endif

static void note_closing(int descriptor, uintptr_t caller)
{
	before_closing(descriptor, descriptor, caller);
}

WEFT_EXPORT int fclose(FILE *stream)
{
	note_closing(stream_descriptor(stream), CALLER());
	return REAL(fclose)(stream);
}

WEFT_EXPORT FILE *freopen(const char *path, const char *mode, FILE *stream)
{
	note_closing(stream_descriptor(stream), CALLER());
	return REAL(freopen)(path, mode, stream);
}

WEFT_EXPORT FILE *freopen64(const char *path, const char *mode, FILE *stream)
{
	note_closing(stream_descriptor(stream), CALLER());
	return REAL(freopen64)(path, mode, stream);
}

/* glibc returns EINVAL for NULL. Under its own name, the compiler would drop the test for that. */
WEFT_EXPORT int closedir_wrapper(DIR *folder) __asm__("closedir");

int closedir_wrapper(DIR *folder)
{
	if (folder)
		note_closing(dirfd(folder), CALLER());
	return REAL(closedir)(folder);
}

WEFT_EXPORT int mq_close(mqd_t queue)
{
	note_closing(queue, CALLER());
	return REAL(mq_close)(queue);
}

/* Its key has its creator's pid, so it is identified now, before a child can inherit it. */
WEFT_EXPORT int eventfd(unsigned count, int flags)
{
	int descriptor = REAL(eventfd)(count, flags);

	weft_file_table_note_new(descriptor, 0);
	file_table_find(descriptor);
	return descriptor;
}

WEFT_EXPORT int socketpair(int domain, int type, int protocol, int descriptors[2])
{
	int result = REAL(socketpair)(domain, type, protocol, descriptors);

	if (result == 0)
		weft_file_table_note_pair(descriptors);
	return result;
}

WEFT_EXPORT void longjmp(jmp_buf target, int value)
{
	weft_blocking_before_jump();
	REAL(longjmp)(target, value);
	__builtin_unreachable();
}

WEFT_EXPORT void _longjmp(jmp_buf target, int value)
{
	weft_blocking_before_jump();
	REAL(_longjmp)(target, value);
	__builtin_unreachable();
}

WEFT_EXPORT void siglongjmp(sigjmp_buf target, int value)
{
	weft_blocking_before_jump();
	REAL(siglongjmp)(target, value);
	__builtin_unreachable();
}

WEFT_EXPORT void __longjmp_chk(jmp_buf target, int value)
{
	weft_blocking_before_jump();
	REAL(__longjmp_chk)(target, value);
	__builtin_unreachable();
}
