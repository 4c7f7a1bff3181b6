/*
 * The main process of `weft top`, which owns the terminal. It shows the watcher's frames and
 * handles keys and signals until there is nothing left to watch.
 */
#pragma once

#include "cli/top/watcher.h"

/*
 * If @record is not NULL, this runs weft with those arguments and returns its exit status. If
 * @frames is not 0, the view closes after that many frames.
 */
int loop_run(WatchTarget *watch, char **record, unsigned frames, GError **error);
