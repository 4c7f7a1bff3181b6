/*
 * Parses a command's arguments with GLib, and prints its help.
 *
 * A command describes itself once, in a table of options and a command_help. The parser, --help
 * and shell completion all work from that description.
 */
#pragma once

#include "analysis/error.h"

/* GLib defines this only from 2.70 on, and warns about its use when we target 2.68. */
#undef G_OPTION_ENTRY_NULL
#define G_OPTION_ENTRY_NULL \
	{                   \
		0           \
	}

#define DEFAULT_TRACE "weft.trace"

/* Sets a usage error, and evaluates to false. */
#define fail_usage(error, ...) fail_as(error, ERROR_USAGE, __VA_ARGS__)

/* The values that an option accepts, for completion. An empty name stands for the operand. */
struct command_choices {
	const char *name;
	const char *const *values;
};

struct command_help {
	const char *operands;
	const char *summary;
	const char *examples;
	bool stop_at_operand; /* Everything from the first operand on belongs to another program. */
	const GOptionEntry *more_options; /* These two follow the command's own, and may be NULL. */
	const GOptionEntry *last_options;
	const struct command_choices *choices; /* Ends with an empty entry. */
	const char *const *(*metrics)(void);   /* Lists the values of a METRIC argument. */
};

/* If set, options_parse() calls this in place of parsing, and exits. */
extern void (*options_completion_hook)(char **argv, const struct command_help *help,
				       const GOptionEntry *options);

/*
 * Returns the operands, or NULL on an error. For --help it prints the help and exits. Only an
 * option that fills an array may be repeated with different values.
 */
GStrv options_parse(char **argv, const struct command_help *help, const GOptionEntry *options,
		    GError **error);

/* Returns the entry for @word, which is "--name", "--name=value" or "-n", or NULL. */
const GOptionEntry *options_find(const GOptionEntry *options, const char *word);

/* An optional value has to follow an equals sign. */
bool options_value_is_optional(const GOptionEntry *option);

/* Whether @typed is a prefix of @name of three letters or more, or is one typo away from it. */
bool options_is_near_miss(const char *typed, const char *name);

/* Fails if there is any operand. */
bool options_reject_operands(char **operands, GError **error);

/* Fails if the program to run is really an option or a number. "Not found" would not help then. */
bool options_check_program_name(const char *name, GError **error);

/* Returns the index of @value in the NULL-terminated @choices, or -1 with an error about @what. */
int options_choose(const char *what, const char *value, const char *const *choices, GError **error);
