/* The options of every command that reads traces: which ones, and which part of them. */
#pragma once

#include "analysis/model/profile.h"
#include "cli/options/options.h"

typedef struct {
	char **folders; /* Or archives. */
	char **symbols;
	char *host;
	int pid;
	char *thread;
	char *from;
	char *to;
	const Listener *listener;
} Input;

/* clang-format off */
#define INPUT_SYMBOLS_OPTION(input) \
	{ "symbols", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(input)->symbols, \
	  "Also look for binaries and debug files under this folder; may be repeated", "DIR" }
#define INPUT_OPTIONS(input) \
	{ "input", 'i', 0, G_OPTION_ARG_FILENAME_ARRAY, &(input)->folders, \
	  "Read the traces in this folder or archive (" DEFAULT_TRACE "); may be repeated", "DIR" }, \
	INPUT_SYMBOLS_OPTION(input), \
	{ "host", 0, 0, G_OPTION_ARG_FILENAME, &(input)->host, "Only this host", "NAME" }, \
	{ "pid", 'p', 0, G_OPTION_ARG_INT, &(input)->pid, "Only this process", "PID" }, \
	{ "thread", 0, 0, G_OPTION_ARG_FILENAME, &(input)->thread, \
	  "Only the threads with this id or name", "THREAD" }, \
	{ "from", 0, 0, G_OPTION_ARG_FILENAME, &(input)->from, \
	  "Only after this time into the trace, such as 1.5s or 200ms", "TIME" }, \
	{ "to", 0, 0, G_OPTION_ARG_FILENAME, &(input)->to, "Only before this time", "TIME" }
/* clang-format on */

/* What the options come to, once archives are unpacked. Both lists are NULL-terminated. */
typedef struct {
	GPtrArray *traces;
	GPtrArray *symbols;
} InputFolders;

/*
 * Opens the traces, @other_trace and @output, of which the last two may be NULL. Root may become
 * another user here. A command that has neither of those two can leave this to input_locate().
 */
bool input_open(const Input *input, const char *other_trace, const char *output, GError **error);

bool input_locate(const Input *input, InputFolders *folders, GError **error);
void input_folders_clear(InputFolders *folders);

/* Whether @path is a folder or an archive, and not some other file. */
bool input_is_trace(const char *path);

/* As options_reject_operands(), but a trace among them is told where it belongs. */
bool input_reject_operands(char **operands, GError **error);

/* Shows its progress on a terminal. @input must outlast the profile. */
Profile *input_load(const Input *input, GError **error);

/* For an output that has no place for the notes. */
void input_warn_of_losses(const Profile *profile);

/* For a command that loads no profile: says so if a trace is still being written. */
void input_warn_of_active_writers(const Input *input);

/* Says so if the filters have left nothing, which would pass for a program with no trouble. */
void input_warn_if_empty(const Profile *profile);

/* If not, the error says how to record it. */
bool input_has_metric(const Profile *profile, Metric metric, GError **error);

void input_clear(Input *input);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Input, input_clear)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(InputFolders, input_folders_clear)
