/* Reads a source file for display, and checks whether it is still the one that was compiled. */
#pragma once

#include "analysis/source/line-costs.h"

typedef enum {
	SOURCE_VERIFIED, /* It has the checksum that the compiler recorded. */
	SOURCE_LIKELY,   /* There is no checksum, and no sign of a change. */
	SOURCE_NEWER,    /* There is no checksum, and it was written after the binary. */
	SOURCE_CHANGED,  /* It is known to differ: costs would stand beside the wrong lines. */
	SOURCE_MISSING,
} SourceState;

typedef struct {
	char *path; /* Where it was read. */
	SourceState state;
	char *trouble;    /* A warning for the user. NULL if the state is verified or likely. */
	GPtrArray *lines; /* Line 1 first. UTF-8 without tabs, line ends or control characters. */
} SourceText;

/* Reads @file from @path, where it is now. It never fails, but the state may be SOURCE_MISSING. */
SourceText *source_text_read(const FileCosts *file, const char *path);
void source_text_free(SourceText *text);

const char *source_state_name(SourceState state);

/* Returns whether both files can be read and have the same lines. */
bool source_text_is_copy(const char *path, const char *other_path);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceText, source_text_free)
