/* The commands, one to a file, and what they have in common. */
#pragma once

#include "analysis/export/export.h"

/* GLib has this only from 2.70 on, and later ones warn of it when asked for 2.68. */
#undef G_OPTION_ENTRY_NULL
#define G_OPTION_ENTRY_NULL \
	{                   \
		0           \
	}

/* Each gets its own name as argv[0], and returns the exit status unless it sets the error. */
int command_record(char **argv, GError **error);
int command_report(char **argv, GError **error);
int command_export(char **argv, GError **error);
int command_annotate(char **argv, GError **error);
int command_replay(char **argv, GError **error);
int command_diff(char **argv, GError **error);
int command_check(char **argv, GError **error);
int command_top(char **argv, GError **error);
int command_snapshot(char **argv, GError **error);
int command_archive(char **argv, GError **error);
int command_env(char **argv, GError **error);

/* For `weft check`, whose 1 is a breach. */
#define EXIT_INCONCLUSIVE 2

#define DEFAULT_TRACE "weft.trace"

/* The values that an option takes, or with an empty name the operand. */
struct command_choices {
	const char *name;
	const char *const *values;
};

/* With the options, all that the parser, the help and the shells' completion know of a command. */
struct command_help {
	const char *operands;
	const char *summary;
	const char *examples;
	bool stop_at_operand; /* What follows belongs to another program. */
	const GOptionEntry *more_options;
	const GOptionEntry *last_options;
	const struct command_choices *choices; /* Ends with an empty entry. */
	const char *const *(*metrics)(void);
};

/* The operands of `weft report`, NULL-terminated. */
extern const char *const command_report_subjects[];

/* Of the modes of `weft record`. */
extern const struct command_choices command_record_choices[];

/* If set, options_parse() calls this in place of parsing, and exits. */
extern void (*options_completion_hook)(char **argv, const struct command_help *help,
				       const GOptionEntry *options);

/*
 * Returns the operands, or NULL. Prints the help and exits if asked to. Only an option that fills
 * an array may be given several values.
 */
GStrv options_parse(char **argv, const struct command_help *help, const GOptionEntry *options,
		    GError **error);

/* Whether the option takes a value, but only after an equals sign. */
bool options_value_is_optional(const GOptionEntry *option);

/* Whether @typed could be meant for @name: its beginning, or one slip of the fingers away. */
bool options_is_near_miss(const char *typed, const char *name);

/* Sets an error of usage, and is false. */
bool fail_usage(GError **error, const char *text);

/* Fails unless there are none. */
bool options_reject_operands(char **operands, GError **error);

/* Fails if the program to run is really an option or a number, which would only be "not found". */
bool options_check_program_name(const char *name, GError **error);

/* Returns the position of @value among the NULL-terminated @choices for @what, or -1. */
int options_choose(const char *what, const char *value, const char *const *choices, GError **error);

/* Quotes @word for a shell, if it needs it. */
char *console_quote(const char *word);

/* The width and the colours that suit standard output. */
TextOptions console_style(void);

/* Has @write fill the file, or standard output if @path is NULL or "-". */
bool console_write_output(const char *path, bool (*write)(FILE *stream, void *data, GError **error),
			  void *data, GError **error);

/* One of weft's own messages, on standard error. */
void notice_print(const char *format, ...) G_GNUC_PRINTF(1, 2);
