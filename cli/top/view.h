/* Lays out the panes of the latest frame in pages, and lets keys select and scroll a page. */
#pragma once

#include "cli/top/output-capture.h"
#include "cli/top/panes.h"

typedef struct {
	GStrv panes[PANES_MAX];       /* The lines of each of panes_list(), or NULL at first. */
	GStrv output;                 /* The last lines of the program's output. */
	const OutputCapture *capture; /* NULL if weft did not start the program. */
	unsigned page;
	unsigned scroll; /* In rows. */
	unsigned shift;  /* The horizontal scroll, in columns. */
	bool is_paused;
	bool colour;
} View;

void view_set_frame(View *view, const char *panes);
void view_handle_key(View *view, int key);
void view_draw(View *view);

/* Prints the overview to a pipe or a file. Returns false if the write fails. */
bool view_print(const View *view);

void view_clear(View *view);
