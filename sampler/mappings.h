/* Reads the list of what a process has mapped, from /proc/PID/maps. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint64_t inode;
	bool is_executable;
	char *path; /* It is empty for anonymous memory. */
};

/*
 * Returns an array of struct mapping, which is empty if the list cannot be read. It asks through
 * the thread @tid, because a main thread that has exited shows no memory.
 */
GArray *mappings_read(int tasks, pid_t tid);
