/* Finds out why attaching to a process cannot work, without touching the process. */
#pragma once

#include "attach/library.h"
#include "weft/attach.h"

/* Each error says what the cause is, and what to do about it. */
bool refusals_check(pid_t pid, const Library *library, GError **error);

/* Returns the name of the collector that the process reports to, which may have gone, or NULL. */
char *refusals_find_collector(const RemoteProcess *process);
