/*
 * Follows an image's resident memory from outside. It reads the size every few milliseconds, which
 * is cheap. Listing the pages is not, so that is done when the size has changed enough, and within
 * a budget of CPU time that all images share.
 */
#pragma once

#include <sys/types.h>

#include "probes/drain/drain.h"

typedef struct MemoryMonitor MemoryMonitor;

/* @pid is as our /proc shows it. @has_pieces says that the trace is cut into snapshots or chunks.
 */
MemoryMonitor *memory_monitor_new(pid_t pid, struct arena *arena, struct drain *drain,
				  bool has_pieces);

/*
 * Call it after each pass, to read whatever is due. @is_cut says that a snapshot or a chunk ends
 * here, and needs a recent list of the pages. In this function and the next, @monitor may be NULL.
 */
void memory_monitor_check(MemoryMonitor *monitor, bool is_cut);

/* If the process @is_running, its pages are listed one last time. */
void memory_monitor_free(MemoryMonitor *monitor, bool is_running);
