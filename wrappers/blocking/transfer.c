/* Wraps the calls that read or write a descriptor of any kind. */
#undef _FORTIFY_SOURCE /* It would define some of these functions inline. */

#include "wrappers/blocking-call.h"

WEFT_EXPORT ssize_t read(int file, void *buffer, size_t size)
{
	return READING(file, REAL(read)(file, buffer, size));
}

WEFT_EXPORT ssize_t __read_chk(int file, void *buffer, size_t size, size_t room)
{
	return READING(file, REAL(__read_chk)(file, buffer, size, room));
}

WEFT_EXPORT ssize_t readv(int file, const struct iovec *parts, int count)
{
	return READING(file, REAL(readv)(file, parts, count));
}

WEFT_EXPORT ssize_t pread(int file, void *buffer, size_t size, off_t offset)
{
	return READING(file, REAL(pread)(file, buffer, size, offset));
}

WEFT_EXPORT ssize_t pread64(int file, void *buffer, size_t size, off64_t offset)
{
	return READING(file, REAL(pread64)(file, buffer, size, offset));
}

WEFT_EXPORT ssize_t __pread_chk(int file, void *buffer, size_t size, off_t offset, size_t room)
{
	return READING(file, REAL(__pread_chk)(file, buffer, size, offset, room));
}

WEFT_EXPORT ssize_t __pread64_chk(int file, void *buffer, size_t size, off64_t offset, size_t room)
{
	return READING(file, REAL(__pread64_chk)(file, buffer, size, offset, room));
}

WEFT_EXPORT ssize_t preadv(int file, const struct iovec *parts, int count, off_t offset)
{
	return READING(file, REAL(preadv)(file, parts, count, offset));
}

WEFT_EXPORT ssize_t preadv64(int file, const struct iovec *parts, int count, off64_t offset)
{
	return READING(file, REAL(preadv64)(file, parts, count, offset));
}

WEFT_EXPORT ssize_t preadv2(int file, const struct iovec *parts, int count, off_t offset, int flags)
{
	return READING(file, REAL(preadv2)(file, parts, count, offset, flags));
}

WEFT_EXPORT ssize_t preadv64v2(int file, const struct iovec *parts, int count, off64_t offset,
			       int flags)
{
	return READING(file, REAL(preadv64v2)(file, parts, count, offset, flags));
}

WEFT_EXPORT ssize_t write(int file, const void *buffer, size_t size)
{
	return WRITING(file, REAL(write)(file, buffer, size));
}

WEFT_EXPORT ssize_t writev(int file, const struct iovec *parts, int count)
{
	return WRITING(file, REAL(writev)(file, parts, count));
}

WEFT_EXPORT ssize_t pwrite(int file, const void *buffer, size_t size, off_t offset)
{
	return WRITING(file, REAL(pwrite)(file, buffer, size, offset));
}

WEFT_EXPORT ssize_t pwrite64(int file, const void *buffer, size_t size, off64_t offset)
{
	return WRITING(file, REAL(pwrite64)(file, buffer, size, offset));
}

WEFT_EXPORT ssize_t pwritev(int file, const struct iovec *parts, int count, off_t offset)
{
	return WRITING(file, REAL(pwritev)(file, parts, count, offset));
}

WEFT_EXPORT ssize_t pwritev64(int file, const struct iovec *parts, int count, off64_t offset)
{
	return WRITING(file, REAL(pwritev64)(file, parts, count, offset));
}

WEFT_EXPORT ssize_t pwritev2(int file, const struct iovec *parts, int count, off_t offset,
			     int flags)
{
	return WRITING(file, REAL(pwritev2)(file, parts, count, offset, flags));
}

WEFT_EXPORT ssize_t pwritev64v2(int file, const struct iovec *parts, int count, off64_t offset,
				int flags)
{
	return WRITING(file, REAL(pwritev64v2)(file, parts, count, offset, flags));
}

WEFT_EXPORT int eventfd_read(int file, eventfd_t *value)
{
	return READING(file, REAL(eventfd_read)(file, value));
}

WEFT_EXPORT int eventfd_write(int file, eventfd_t value)
{
	return WRITING(file, REAL(eventfd_write)(file, value));
}

WEFT_EXPORT ssize_t sendfile(int to, int from, off_t *offset, size_t size)
{
	return WRITING(to, REAL(sendfile)(to, from, offset, size));
}

WEFT_EXPORT ssize_t sendfile64(int to, int from, off64_t *offset, size_t size)
{
	return WRITING(to, REAL(sendfile64)(to, from, offset, size));
}

WEFT_EXPORT ssize_t copy_file_range(int from, off64_t *from_offset, int to, off64_t *to_offset,
				    size_t size, unsigned flags)
{
	return WRITING(to, REAL(copy_file_range)(from, from_offset, to, to_offset, size, flags));
}

/* These two may wait for either descriptor. They count as a read if the source can be empty. */
static bool waits_for_source(int from, int to)
{
	if (!backend_traces_waits() || !file_table_find(from)->key)
		return false;
	blocking_note_wakeup(to, DIRECTION_WRITE);
	return true;
}

WEFT_EXPORT ssize_t splice(int from, off64_t *from_offset, int to, off64_t *to_offset, size_t size,
			   unsigned flags)
{
	bool reads = waits_for_source(from, to);

	return BLOCKING_ON_FILE(WAIT_FILE, reads ? from : to,
				reads ? DIRECTION_READ : DIRECTION_WRITE,
				REAL(splice)(from, from_offset, to, to_offset, size, flags));
}

WEFT_EXPORT ssize_t tee(int from, int to, size_t size, unsigned flags)
{
	bool reads = waits_for_source(from, to);

	return BLOCKING_ON_FILE(WAIT_FILE, reads ? from : to,
				reads ? DIRECTION_READ : DIRECTION_WRITE,
				REAL(tee)(from, to, size, flags));
}
