/* Which part of the latest frame is on the screen, and how keys change that. */
#pragma once

#include "cli/top/output-capture.h"
#include "cli/top/panes.h"

typedef struct {
	GStrv panes[PANES];           /* Their lines. NULL before the first frame. */
	GStrv output;                 /* The last lines of the program's. */
	const OutputCapture *capture; /* NULL if weft did not start the program. */
	unsigned page;
	unsigned scroll;
	unsigned shift;
	bool is_paused;
	bool colour;
} View;

void view_set_frame(View *view, const char *panes);
void view_handle_key(View *view, int key);
void view_draw(View *view);

/* The overview, for a pipe or a file. Returns false if that takes no more. */
bool view_print(const View *view);

void view_clear(View *view);
