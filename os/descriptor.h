/*
 * Closes a descriptor at the end of its scope, if it is declared as g_auto(Descriptor). Any
 * negative number stands for none. errno is kept, so a caller can still see why a function failed.
 * This header also provides the declarations of open(), close() and errno.
 */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

typedef int Descriptor;

/* Takes the descriptor out of a variable, which then has none. */
static inline int descriptor_steal(Descriptor *variable)
{
	int descriptor = *variable;

	*variable = -1;
	return descriptor;
}

static inline void descriptor_close(Descriptor *variable)
{
	int cause = errno;

	if (*variable >= 0)
		close(descriptor_steal(variable));
	errno = cause;
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Descriptor, descriptor_close)
