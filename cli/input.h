/* The -i option of every command that reads traces. */
#pragma once

#include "analysis/model/profile.h"
#include "cli/command.h"

#define INPUT_OPTION(folders)                                                                     \
	{                                                                                         \
		"input", 'i', 0, G_OPTION_ARG_FILENAME_ARRAY, folders,                            \
			"Read the traces under this folder (" DEFAULT_TRACE "); may be repeated", \
			"DIR"                                                                     \
	}

static inline Profile *input_load(char **folders, GError **error)
{
	if (folders)
		return profile_load((const char *const *)folders, error);
	if (g_file_test(DEFAULT_TRACE, G_FILE_TEST_EXISTS))
		return profile_load((const char *[]){ DEFAULT_TRACE, NULL }, error);
	g_set_error(error, WEFT_ERROR, ERROR_FAILED,
		    "there is no " DEFAULT_TRACE " here; make one with 'weft record -- PROGRAM', "
		    "or name a trace with -i");
	return NULL;
}
