/* Shows frames, and answers keys and signals, until there is nothing left to watch. */
#pragma once

#include "cli/top/watcher.h"

/*
 * If @record is not NULL, runs weft with those arguments, and returns its exit status. The view
 * closes after @frames, if that is not 0.
 */
int loop_run(WatchTarget *watch, char **record, unsigned frames, GError **error);
