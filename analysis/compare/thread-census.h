/* A filter on a thread that the trace never heard of selects nothing, and nothing keeps any limit.
 */
#pragma once

#include <glib.h>

/* Returns a sentence if the trace has no thread with this id or name; else NULL. */
char *thread_census_doubt(const char *const *folders, int pid, const char *thread);
