/* Finds what the injector needs of a running process's glibc, and tells what its loader is doing.
 */
#pragma once

#include "attach/remote-process.h"

struct glibc {
	/* These three are indices of modules. */
	int linker;
	int libc;
	int executable;

	uint64_t debug;     /* The address of the dynamic linker's struct r_debug. */
	uint64_t load_lock; /* The recursive mutex that dlopen() and dlclose() take. */
	/* In each thread, dlerror()'s pointer to its message is this far beyond errno. */
	uint64_t dlerror_offset;
	/* A thread that waits for one of libc's own locks, such as malloc's, is in this. */
	struct remote_symbol private_lock_wait;
};

enum glibc_result {
	GLIBC_FOUND,
	GLIBC_ABSENT,
	GLIBC_STARTING, /* The dynamic linker has not loaded libc yet. */
	GLIBC_UNKNOWN,  /* Its insides are not as expected, and only the modules are set. */
};

enum glibc_result glibc_find(const RemoteProcess *process, struct glibc *glibc);

/*
 * Returns whether a library is being loaded or unloaded, or a thread is in dl_iterate_phdr(). In a
 * forked child, that thread may be one that only the parent has.
 */
bool glibc_is_loading(const RemoteProcess *process, const struct glibc *glibc);

/* Returns the highest N for which a module's dynamic @names have "GLIBC_2.N", or 0. */
unsigned glibc_newest_version(GBytes *names);
