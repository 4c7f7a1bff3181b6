/* Wraps the calls that open a file, and those that wait until data has reached its device. */
#undef _FORTIFY_SOURCE /* It would define some of these functions inline. */

#include "wrappers/blocking-call.h"

/* Opening a FIFO waits for the other end, and opening a file may wait for its disk or server. */
#define OPENING(path, real_call) \
	BLOCKING(WAIT_FILE, note_new(real_call), .type = OUTCOME_OPEN, .text = (path))

#define SYNCING(file, real_call) BLOCKING_ON_FILE(WAIT_FSYNC, file, DIRECTION_WRITE, real_call)

/*
 * These are declared with their optional mode, instead of "...". Both architectures pass it in a
 * register either way, and glibc ignores it unless the flags need it.
 */
WEFT_EXPORT int open_wrapper(const char *path, int flags, mode_t mode) __asm__("open");
WEFT_EXPORT int open64_wrapper(const char *path, int flags, mode_t mode) __asm__("open64");
WEFT_EXPORT int openat_wrapper(int folder, const char *path, int flags,
			       mode_t mode) __asm__("openat");
WEFT_EXPORT int openat64_wrapper(int folder, const char *path, int flags,
				 mode_t mode) __asm__("openat64");

static int note_new(int file)
{
	weft_file_table_note_new(file, 0);
	return file;
}

int open_wrapper(const char *path, int flags, mode_t mode)
{
	return OPENING(path, REAL(open)(path, flags, mode));
}

int open64_wrapper(const char *path, int flags, mode_t mode)
{
	return OPENING(path, REAL(open64)(path, flags, mode));
}

int openat_wrapper(int folder, const char *path, int flags, mode_t mode)
{
	return OPENING(path, REAL(openat)(folder, path, flags, mode));
}

int openat64_wrapper(int folder, const char *path, int flags, mode_t mode)
{
	return OPENING(path, REAL(openat64)(folder, path, flags, mode));
}

WEFT_EXPORT int __open_2(const char *path, int flags)
{
	return OPENING(path, REAL(__open_2)(path, flags));
}

WEFT_EXPORT int __open64_2(const char *path, int flags)
{
	return OPENING(path, REAL(__open64_2)(path, flags));
}

WEFT_EXPORT int __openat_2(int folder, const char *path, int flags)
{
	return OPENING(path, REAL(__openat_2)(folder, path, flags));
}

WEFT_EXPORT int __openat64_2(int folder, const char *path, int flags)
{
	return OPENING(path, REAL(__openat64_2)(folder, path, flags));
}

WEFT_EXPORT int creat(const char *path, mode_t mode)
{
	return OPENING(path, REAL(creat)(path, mode));
}

WEFT_EXPORT int creat64(const char *path, mode_t mode)
{
	return OPENING(path, REAL(creat64)(path, mode));
}

WEFT_EXPORT int fsync(int file)
{
	return SYNCING(file, REAL(fsync)(file));
}

WEFT_EXPORT int fdatasync(int file)
{
	return SYNCING(file, REAL(fdatasync)(file));
}

WEFT_EXPORT int syncfs(int file)
{
	return SYNCING(file, REAL(syncfs)(file));
}

WEFT_EXPORT int sync_file_range(int file, off64_t offset, off64_t size, unsigned flags)
{
	return SYNCING(file, REAL(sync_file_range)(file, offset, size, flags));
}

WEFT_EXPORT void sync(void)
{
	(void)BLOCKING(WAIT_FSYNC, (REAL(sync)(), 0));
}

WEFT_EXPORT int msync(void *start, size_t size, int flags)
{
	return BLOCKING(WAIT_FSYNC, REAL(msync)(start, size, flags));
}

WEFT_EXPORT int tcdrain(int terminal)
{
	return WRITING(terminal, REAL(tcdrain)(terminal));
}

WEFT_EXPORT int aio_suspend(const struct aiocb *const requests[], int count,
			    const struct timespec *timeout)
{
	return BLOCKING(WAIT_FILE, REAL(aio_suspend)(requests, count, timeout));
}

WEFT_EXPORT int aio_suspend64(const struct aiocb64 *const requests[], int count,
			      const struct timespec *timeout)
{
	return BLOCKING(WAIT_FILE, REAL(aio_suspend64)(requests, count, timeout));
}
