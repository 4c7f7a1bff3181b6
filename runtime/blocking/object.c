#include "runtime/blocking/object.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/un.h>

#define ELLIPSIS "..."

ssize_t object_read_link(int descriptor, char *buffer, size_t size)
{
	/* /proc/self/fd is empty once the main thread has exited. */
	static const char folder[] = "/proc/thread-self/fd/";
	char path[sizeof folder + sizeof "2147483647"];
	char *start = path + sizeof path - 1;

	*start = '\0';
	do
		*--start = '0' + descriptor % 10;
	while (descriptor /= 10);
	start -= sizeof folder - 1;
	memcpy(start, folder, sizeof folder - 1);
	return syscall(SYS_readlinkat, AT_FDCWD, start, buffer, size);
}

void object_set(struct object_name *name, enum object_format format, const void *bytes, size_t size)
{
	size_t excess = size - MIN(size, sizeof name->bytes);

	name->format = format;
	name->size = size - excess;
	memcpy(name->bytes, (const char *)bytes + excess, size - excess);
	if (excess)
		memcpy(name->bytes, ELLIPSIS, sizeof ELLIPSIS - 1);
}

/* A client's own port means nothing to the user, so an accepted socket is named by the server's. */
static void name_socket(struct object_name *name, int descriptor, const struct open_file *file)
{
	bool by_own_address = file->flags & (FILE_ACCEPTED | FILE_LISTENS);
	struct sockaddr_storage address;
	socklen_t size = sizeof address;

	if (syscall(by_own_address ? SYS_getsockname : SYS_getpeername, descriptor, &address,
		    &size) == 0 &&
	    size > offsetof(struct sockaddr_un, sun_path))
		object_set(name, file->flags & FILE_ACCEPTED ? OBJECT_CLIENT : OBJECT_ADDRESS,
			   &address, MIN(size, sizeof address));
	else if (file->flags & FILE_IS_UNIX)
		object_set(name, OBJECT_SOCKET, &(uint32_t){ file->peer }, sizeof(uint32_t));
}

/* The thread's stack may be small, so the path goes to the slot's buffer for unwinding. */
static void name_path(struct object_name *name, struct arena_thread *slot, int descriptor)
{
	ssize_t size = object_read_link(descriptor, (char *)slot->frames, sizeof slot->frames);

	if (size > 0)
		object_set(name, OBJECT_TEXT, slot->frames, size);
}

void object_name_file(struct object_name *name, struct arena_thread *slot, int descriptor,
		      const struct open_file *file)
{
	uint32_t serial = file->serial;
	struct recent_name *recent = &slot->blocking.recent_names[descriptor % RECENT_NAMES];

	if (!serial)
		return;
	if (recent->serial != serial) {
		if (CMM_LOAD_SHARED(weft_runtime.sandboxed))
			return;
		recent->name.format = OBJECT_NONE;
		recent->name.size = 0;
		if (file->kind == WAIT_SOCKET)
			name_socket(&recent->name, descriptor, file);
		else
			name_path(&recent->name, slot, descriptor);
		/* A socket that is still connecting has no name yet. */
		recent->serial = recent->name.size ? serial : 0;
	}
	object_set(name, recent->name.format, recent->name.bytes,
		   MIN(recent->name.size, sizeof name->bytes));
}
