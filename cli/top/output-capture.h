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
} Spool;

#define SPOOL_NONE                       \
	{                                \
		.source = -1, .file = -1 \
	}

/* Returns the descriptor for the program, or -1. */
int spool_open(Spool *spool, GError **error);

/* Moves some of what has come. Returns false if the file is full: then call spool_release(). */
bool spool_pump(Spool *spool);

/* Gives the program's terminal the size of ours. */
void spool_resize(const Spool *spool);

/* Safe to print. */
GStrv spool_last_lines(const Spool *spool);

/* Prints what was kept, and from now on all that comes. */
void spool_release(Spool *spool);

/* Prints the rest. */
void spool_close(Spool *spool);
