/*
 * The traces, archives, summaries and folders of symbols that a command line names, and the paths
 * by which this process reads them. The two differ for an archive, which is unpacked, and for root,
 * who opens them all at once and may then become another user (see docs/root.md).
 */
#pragma once

#include "analysis/error.h"
#include "cli/options/active-writer.h"

typedef struct {
	char *name; /* As it was given, but for @part. */
	char *part; /* What follows an archive's name, as in weft.tar.zst/snapshots/NAME; or NULL.
		     */
	char *path;
	bool is_trace; /* A folder or an archive. */
	ActiveWriter writers;
} InputPath;

/*
 * Opens those of @traces that are new, and for root also @symbols and @output, which may be NULL.
 * The lists end with NULL. Root may be given up here, so a command's first call has to name all.
 */
bool input_path_open_all(const char *const *traces, const char *const *symbols, const char *output,
			 GError **error);

/* For one of those traces, or NULL. An archive's path is its unpacked folder. */
const InputPath *input_path_find(const char *name);

/* The paths of those folders of symbols, and then those of the cache of binaries. */
const GPtrArray *input_path_symbol_folders(void);

/* Returns a message with the names in place of the paths. */
char *input_path_restore_names(const char *message);
