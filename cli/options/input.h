/*
 * The options that choose which traces a command reads and which part of them, and the code that
 * loads a profile accordingly.
 */
#pragma once

#include "analysis/load/load.h"
#include "analysis/profile/profile.h"
#include "analysis/subjects/subjects.h"
#include "cli/options/options.h"

typedef struct {
	char **folders; /* Trace folders or archives. NULL stands for DEFAULT_TRACE. */
	char **symbols;
	char *recording;
	char **labels;
	char *host;
	int pid;
	char *executable;
	char *thread;
	char *from;
	char *to;
	char **under; /* It is a list, so that a second --under gets an error of its own. */
	char **spans;
	char **libraries;
	char **idle;
	char **not_idle;
	bool allows_unknown_function; /* The command itself deals with an --under that is not found.
				       */
	gboolean wall_clock;
	bool lists_on_stdout; /* Otherwise a list of recordings goes to standard error. */
	const Listener *listener;
} Input;

/* clang-format off */
#define INPUT_SYMBOLS_OPTION(input) \
	{ "symbols", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(input)->symbols, \
	  "Also look for binaries and debug files under this folder; may be repeated", "DIR" }
#define INPUT_UNDER_OPTION(input) \
	{ "under", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(input)->under, \
	  "Only this function and what it calls, or this span", "FUNCTION" }
#define INPUT_SPAN_OPTION(input) \
	{ "span", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(input)->spans, \
	  "Pair two of the application's events into spans; may be repeated", \
	  "NAME=BEGIN,END[,FIELD]" }
#define INPUT_IDLE_OPTIONS(input) \
	{ "idle", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(input)->idle, \
	  "Count the waits under this function as idle; may be repeated", "FUNCTION" }, \
	{ "not-idle", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(input)->not_idle, \
	  "Never count them as idle; may be repeated", "FUNCTION" }
#define INPUT_SERVICE_OPTIONS(input) \
	{ "recording", 0, 0, G_OPTION_ARG_FILENAME, &(input)->recording, \
	  "Only this one of a relay's recordings, or 'all'", "NAME" }, \
	{ "label", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(input)->labels, \
	  "Only the recordings with this label; may be repeated", "KEY=VALUE" }, \
	{ "host", 0, 0, G_OPTION_ARG_FILENAME, &(input)->host, "Only this host", "NAME" }, \
	{ "executable", 0, 0, G_OPTION_ARG_FILENAME, &(input)->executable, \
	  "Only the processes that run this file", "NAME" }
#define INPUT_WALL_CLOCK_OPTION(input) \
	{ "wall-clock", 0, 0, G_OPTION_ARG_NONE, &(input)->wall_clock, \
	  "Print times of day, and not times into the trace", NULL }
#define INPUT_OPTIONS(input) \
	{ "input", 'i', 0, G_OPTION_ARG_FILENAME_ARRAY, &(input)->folders, \
	  "Read the traces in this folder or archive (" DEFAULT_TRACE "); may be repeated", "DIR" }, \
	INPUT_SYMBOLS_OPTION(input), \
	INPUT_SERVICE_OPTIONS(input), \
	{ "pid", 'p', 0, G_OPTION_ARG_INT, &(input)->pid, "Only this process", "PID" }, \
	{ "thread", 0, 0, G_OPTION_ARG_FILENAME, &(input)->thread, \
	  "Only the threads with this id or name", "THREAD" }, \
	INPUT_UNDER_OPTION(input), \
	INPUT_SPAN_OPTION(input), \
	{ "from", 0, 0, G_OPTION_ARG_FILENAME, &(input)->from, \
	  "Only after this time, such as 1.5s into the trace or 14:03:07", "TIME" }, \
	{ "to", 0, 0, G_OPTION_ARG_FILENAME, &(input)->to, "Only before this time", "TIME" }
/* clang-format on */

/* Returns the function of --under, or NULL. */
static inline const char *input_under(const Input *input)
{
	return input->under ? input->under[0] : NULL;
}

/* These are in input-selection.c. */

/* Turns the options into a selection, which borrows from @input. */
bool input_select(const Input *input, Selection *selection, GError **error);

/* Whether --wall-clock was given, or a wall-clock time for --from or --to. */
bool input_wants_wall_clock(const Input *input);

/* Returns the options with which another command reads the same part of the same trace. */
GStrv input_list_words(const Input *input);

/* Fails unless the options that name functions and spans are well formed. input_load() calls this.
 */
bool input_check_functions(const Input *input, GError **error);

/* Returns a selection that has only those functions. */
Selection input_select_functions(const Input *input);

/* The rest is in input.c. */

/* The folders to read, after archives have been unpacked. Both lists are NULL-terminated. */
typedef struct {
	GPtrArray *traces;
	GPtrArray *symbols;
} InputFolders;

/*
 * Opens the traces of @input, and also @other_traces and @output unless they are NULL. Root may
 * become another user here. A command that passes neither can leave this call to input_locate().
 */
bool input_open(const Input *input, char **other_traces, const char *output, GError **error);

/* Returns the names given with -i, or else the default one. The list ends with NULL. */
const char *const *input_trace_names(const Input *input);

bool input_locate(const Input *input, InputFolders *folders, GError **error);
void input_folders_clear(InputFolders *folders);

/* Whether @path is a folder or an archive, and not some other file. */
bool input_is_trace(const char *path);

/* Like options_reject_operands(), but suggests -i if the first operand is a trace. */
bool input_reject_operands(char **operands, GError **error);

/* Shows its progress on a terminal. @input must outlast the profile. */
Profile *input_load(const Input *input, GError **error);

/*
 * Reads the recordings of @whole again, with another selection. @whole comes from input_load(), and
 * must outlast the result.
 */
Profile *input_load_again(const Input *input, const Profile *whole, Selection selection,
			  GError **error);

/* Returns the sorted names of the profile's executables. */
GStrv input_list_executables(const Profile *profile);

/* Like input_load_again(), for the part of @whole that is one executable's. */
Profile *input_load_executable(const Input *input, const Profile *whole, const char *name,
			       GError **error);

/* Prints the notes about missing data on standard error, for formats that cannot hold them. */
void input_warn_of_losses(const Profile *profile);

/* Says which calls the metric has only as part of their callers, for output without notes. */
void input_warn_of_omissions(const Profile *profile, const Metric *metric);

/* Warns if a trace is still being written. input_load() adds a note about that instead. */
void input_warn_of_active_writers(const Input *input);

/* Whether the filters match nothing. That would look like a program with no problems. */
bool input_is_empty(const Profile *profile);
void input_warn_if_empty(const Profile *profile);

/* If the trace lacks the metric, the error says how to record it. */
bool input_has_metric(const Profile *profile, const Metric *metric, GError **error);

/* Returns the metric called @name, or fails. With @to_compare, those of weft diff count too. */
const Metric *input_choose_metric(const char *option, const char *name, bool to_compare,
				  GError **error);

void input_clear(Input *input);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Input, input_clear)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(InputFolders, input_folders_clear)
