/*
 * Keeps the program's output in a file while the view has the screen. The program writes to a
 * terminal of its own, so it buffers and colours as usual, and loses no line if it is killed.
 */
#pragma once

#include <stdint.h>

#include "analysis/error.h"

typedef struct {
	int source; /* -1 if there is none, or nobody is left to write to it. */
	int file;   /* -1 once the output goes straight to the terminal. */
	char *path;
	uint64_t size;
	char pending[16 << 10]; /* What the file had no room for. */
	size_t pending_size;
} OutputCapture;

#define OUTPUT_CAPTURE_NONE              \
	{                                \
		.source = -1, .file = -1 \
	}

/* Returns the descriptor for the program, or -1. */
int output_capture_open(OutputCapture *capture, GError **error);

/* Moves some of what has come. Returns false if the file is full: then call
 * output_capture_pass_through(). */
bool output_capture_pump(OutputCapture *capture);

/* Gives the program's terminal the size of ours. */
void output_capture_resize(const OutputCapture *capture);

/* Safe to print. */
GStrv output_capture_last_lines(const OutputCapture *capture);

/* Prints what was kept, and from now on all that comes. */
void output_capture_pass_through(OutputCapture *capture);

/* Prints the rest. */
void output_capture_close(OutputCapture *capture);
