/*
 * Turns a window into a frame, which is the text of every pane: the subjects' own, the summary, the
 * losses and the notes. The text is safe to print, and may have colours.
 */
#pragma once

#include "analysis/profile/subject.h"
#include "analysis/writer/text-writer.h"
#include "cli/top/window.h"

#define PANES_MAX 32
#define PANE_SEPARATOR "\f"

/* Returns the panes by position, ending with an empty one. The first is the one-line summary. */
const Pane *panes_list(void);

/* Returns the text of those panes, with PANE_SEPARATOR between them. */
char *panes_format(const Window *window, const TextOptions *options);
