/* A library of ours that is to be loaded into another process, which may be unable to read it. */
#pragma once

#include "analysis/error.h"
#include "attach/remote-process.h"

typedef struct {
	char *path;
	char *name;
	GMappedFile *file;
	size_t loaded_size;     /* The rest of the file is debug information. */
	unsigned glibc_version; /* It needs glibc 2.N. */
} Library;

Library *library_open(const char *path, GError **error);
void library_free(Library *library);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Library, library_free)

/* Returns whether the library's path leads the process to the same file. */
bool library_is_visible(const Library *library, const RemoteProcess *process);

/* Fills the new memfd that is @descriptor in the thread @tid. */
bool library_copy(const Library *library, const RemoteProcess *process, pid_t tid, int descriptor);
