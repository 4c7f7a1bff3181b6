/*
 * What there is to show of a window. A pane is lines of text that is safe to print, and may have
 * colours. Figures are on the left and names on the right, so a line can be cut at any width.
 */
#pragma once

#include "analysis/export/export.h"
#include "cli/top/window.h"

typedef enum {
	PANE_SUMMARY,
	PANE_DEADLOCKS,
	PANE_LOCKS,
	PANE_HEAP,
	PANE_CPU,
	PANE_CALLS,
	PANE_LOSSES,
	PANE_HOLDERS, /* The locks and other waits, as `weft report` explains them. */
	PANE_NOTES,
	PANES
} Pane;

#define PANE_SEPARATOR "\f"

/* Returns all of them, in order, between separators. */
char *panes_format(const Window *window, const TextOptions *style);
