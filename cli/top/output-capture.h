/*
 * Keeps the program's output in a temporary file while the view has the screen.
 *
 * The program writes to a pseudo-terminal. So it uses line buffering and colours as it usually
 * does, and loses no line if it is killed.
 */
#pragma once

#include <stdint.h>

#include "analysis/error.h"

typedef struct {
	int source; /* The master side. -1 if there is none, or all writers have closed it. */
	int file;   /* -1 once the output goes straight to the terminal. */
	char *path;
	uint64_t size;
	char pending[16 << 10]; /* Output that could not be written to the file. */
	size_t pending_size;
} OutputCapture;

#define OUTPUT_CAPTURE_NONE              \
	{                                \
		.source = -1, .file = -1 \
	}

/* Returns the descriptor that the program should write to, or -1. */
int output_capture_open(OutputCapture *capture, GError **error);

/*
 * Copies one block of the program's output. Returns false if the file is full, and the caller must
 * then call output_capture_pass_through().
 */
bool output_capture_pump(OutputCapture *capture);

/* Gives the program's terminal the size of ours. */
void output_capture_resize(const OutputCapture *capture);

/* Returns the last lines of the output, without control characters. */
GStrv output_capture_last_lines(const OutputCapture *capture);

/* Prints the captured output, and sends any further output straight to the terminal. */
void output_capture_pass_through(OutputCapture *capture);

/* Prints the remaining output, and closes the pseudo-terminal. */
void output_capture_close(OutputCapture *capture);
