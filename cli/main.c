/* weft's entry point. It finds the command, runs it, and prints its error if it fails. */
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "analysis/subjects/subjects.h"
#include "cli/commands.h"
#include "cli/options/completion.h"
#include "cli/options/console.h"
#include "cli/options/input-path.h"
#include "config.h"
#include "os/notice.h"
#include "privileges/drop-root.h"

#define EXIT_USAGE 2

/* As in env(1), these avoid the statuses that a recorded program is likely to use. */
#define EXIT_RECORD_FAILED 125
#define EXIT_CANNOT_EXECUTE 126
#define EXIT_NO_PROGRAM 127

static const struct command {
	const char *name;
	int (*run)(char **argv, GError **error);
	int failure_status;
	const char *summary;
} commands[] = {
	{ "record", command_record, EXIT_RECORD_FAILED, "run a program and record a trace of it" },
	{ "report", command_report, EXIT_FAILURE,
	  "show who waited, who allocated and where the time went" },
	{ "annotate", command_annotate, EXIT_FAILURE,
	  "print a source file with the cost of each line" },
	{ "replay", command_replay, EXIT_FAILURE,
	  "print each thread's calls, waits and allocations" },
	{ "diff", command_diff, EXIT_FAILURE, "show what got better or worse between two traces" },
	{ "check", command_check, EXIT_INCONCLUSIVE, "hold a trace to limits, as in CI" },
	{ "export", command_export, EXIT_FAILURE,
	  "write a trace for Perfetto, pprof or a flame graph" },
	{ "top", command_top, EXIT_FAILURE,
	  "watch a program's locks, heap and functions as it runs" },
	{ "snapshot", command_snapshot, EXIT_FAILURE,
	  "have a flight recorder write the recent past" },
	{ "archive", command_archive, EXIT_FAILURE,
	  "pack a trace with the binaries that it needs" },
	{ "env", command_env, EXIT_FAILURE, "print the shell line that selects weft's drop-in" },
};

static void print_usage(FILE *stream)
{
	fputs("Usage:\n  weft COMMAND [OPTION...]\n  weft help [COMMAND]\n  weft --version\n\nCommands:\n",
	      stream);
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		fprintf(stream, "  %-9s %s\n", commands[i].name, commands[i].summary);
	fputs("\nExamples:\n"
	      "  weft record -- ./server --port 8080\n"
	      "  weft report\n"
	      "  weft annotate server.c\n\n"
	      "'weft help COMMAND' lists a command's options, and 'man weft' has more.\n",
	      stream);
}

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		if (g_str_equal(name, commands[i].name))
			return &commands[i];
	}
	return NULL;
}

static char *suggest_for_unknown_command(const char *word)
{
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		if (options_is_near_miss(word, commands[i].name))
			return g_strdup_printf("; did you mean 'weft %s'?", commands[i].name);
	}
	if (word[0] == '-')
		return g_strdup("; options go after the command");
	if (g_strv_contains(subjects_report_names(), word))
		return g_strdup_printf("; did you mean 'weft report %s'?", word);

	g_autofree char *program = g_find_program_in_path(word);
	g_autofree char *quoted = console_quote(word);

	return program ? g_strconcat("; to record it, run: weft record -- ", quoted, NULL)
		       : g_strdup("");
}

static void print_error(const GError *error)
{
	g_autofree char *message = input_path_restore_names(error->message);
	g_autofree char *reason = strstr(message, g_strerror(EACCES)) ? drop_root_explain() : NULL;

	notice_print("%s%s%s", message, reason ? "; " : "", reason ? reason : "");
}

static int run(char **argv)
{
	const struct command *command = find_command(argv[0]);

	if (!command) {
		g_autofree char *suggestion = suggest_for_unknown_command(argv[0]);

		notice_print("unknown command '%s'%s (see 'weft --help')", argv[0], suggestion);
		return EXIT_USAGE;
	}

	g_autoptr(GError) error = NULL;
	int status = command->run(argv, &error);

	if (!error && (fflush(stdout) != 0 || ferror(stdout)))
		g_set_error(&error, WEFT_ERROR, ERROR_FAILED, "cannot write the output: %s",
			    g_strerror(errno));
	if (!error)
		return status;
	if (g_error_matches(error, WEFT_ERROR, ERROR_USAGE)) {
		notice_print("%s (see 'weft %s --help')", error->message, command->name);
		return EXIT_USAGE;
	}
	print_error(error);
	if (g_error_matches(error, WEFT_ERROR, ERROR_NO_PROGRAM))
		return EXIT_NO_PROGRAM;
	if (g_error_matches(error, WEFT_ERROR, ERROR_CANNOT_EXECUTE))
		return EXIT_CANNOT_EXECUTE;
	return command->failure_status;
}

static void offer_commands(void)
{
	puts("words");
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		printf("%s\t%s\n", commands[i].name, commands[i].summary);
}

/* Handles `weft --complete WORD...`. cli/options/completion.h describes the answers. */
static int complete(char **words)
{
	if (!words[0] || !words[1]) {
		offer_commands();
		puts("help\tlist a command's options\n"
		     "--help\tlist the commands\n"
		     "--version\tprint the version");
	} else if (g_str_equal(words[0], "help") && !words[2]) {
		offer_commands();
	} else if (find_command(words[0])) {
		options_completion_hook = completion_print;
		return run(words);
	}
	return 0;
}

static bool asks_for_help(const char *word)
{
	return g_strv_contains((const char *[]){ "--help", "-h", "help", NULL }, word);
}

int main(int argc, char **argv)
{
	/* LC_NUMERIC stays "C", because scripts parse the numbers. */
	setlocale(LC_CTYPE, "");
	if (argc < 2) {
		print_usage(stderr);
		return EXIT_USAGE;
	}
	if (asks_for_help(argv[1])) {
		if (argv[2] && !asks_for_help(argv[2]))
			return run((char *[]){ argv[2], "--help", NULL });
		print_usage(stdout);
		return 0;
	}
	if (g_strv_contains((const char *[]){ "--version", "-V", "version", NULL }, argv[1])) {
		puts(PACKAGE_STRING);
		return 0;
	}
	return g_str_equal(argv[1], "--complete") ? complete(argv + 2) : run(argv + 1);
}
