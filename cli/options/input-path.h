/*
 * Maps the traces, archives, summaries and symbol folders that a command line names to the paths
 * by which this process reads them.
 *
 * The name and the path differ in two cases. An archive is unpacked into a temporary folder. Root
 * opens everything at once, may then become another user, and reads through /proc/self/fd (see
 * docs/record.md).
 */
#pragma once

#include "analysis/error.h"
#include "cli/options/active-writer.h"

typedef struct {
	char *name;      /* As the user gave it, without @subfolder. */
	char *subfolder; /* "snapshots/NAME" for weft.tar.zst/snapshots/NAME, or NULL. */
	char *path;      /* For an archive, this is the folder that it was unpacked to. */
	bool is_trace;   /* It is a folder or an archive, and not a summary. */
	ActiveWriter writer;
} InputPath;

/*
 * Opens those of @traces that are not open yet. For root it also opens @symbols and @output, which
 * may be NULL. Both lists are NULL-terminated. The process may give up root here, so a command's
 * first call has to name everything that the command will open.
 */
bool input_path_open_all(const char *const *traces, const char *const *symbols, const char *output,
			 GError **error);

/* Returns NULL if no trace of this name has been opened. */
const InputPath *input_path_find(const char *name);

/* Returns the paths of the --symbols folders, followed by those of the binary cache. */
const GPtrArray *input_path_symbol_folders(void);

/* Returns a copy of @message in which the user's names replace the internal paths. */
char *input_path_restore_names(const char *message);
