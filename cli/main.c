#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "config.h"

#define EXIT_USAGE 2

/* As in env(1), these stay clear of the statuses that a recorded program is likely to use. */
#define EXIT_RECORD_FAILED 125
#define EXIT_CANNOT_EXECUTE 126
#define EXIT_NO_PROGRAM 127

static const struct command {
	const char *name;
	int (*run)(char **argv, GError **error);
	int failure;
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
	{ "check", command_check, EXIT_CANNOT_TELL, "hold a trace to limits, as in CI" },
	{ "export", command_export, EXIT_FAILURE,
	  "write a trace for Perfetto, pprof or a flame graph" },
	{ "top", command_top, EXIT_FAILURE,
	  "watch a program's locks, heap and functions as it runs" },
	{ "snapshot", command_snapshot, EXIT_FAILURE,
	  "have a flight recorder write the recent past" },
	{ "archive", command_archive, EXIT_FAILURE,
	  "pack a trace with the binaries that it needs" },
	{ "env", command_env, EXIT_FAILURE, "print the shell lines that select weft's drop-in" },
};

static void print_usage(FILE *stream)
{
	fputs("Usage: weft COMMAND [OPTION...]\n\n", stream);
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		fprintf(stream, "  %-9s %s\n", commands[i].name, commands[i].summary);
	fputs("\nStart with:  weft record -- PROGRAM && weft report\n"
	      "'weft COMMAND --help' describes each command.\n",
	      stream);
}

static int run(const struct command *command, char **argv)
{
	g_autoptr(GError) error = NULL;
	int status = command->run(argv, &error);

	if (!error && (fflush(stdout) != 0 || ferror(stdout)))
		g_set_error(&error, WEFT_ERROR, ERROR_FAILED, "cannot write the output: %s",
			    g_strerror(errno));
	if (!error)
		return status;
	if (g_error_matches(error, WEFT_ERROR, ERROR_USAGE)) {
		command_say("%s (see 'weft %s --help')", error->message, command->name);
		return EXIT_USAGE;
	}
	command_say("%s", error->message);
	if (g_error_matches(error, WEFT_ERROR, ERROR_NO_PROGRAM))
		return EXIT_NO_PROGRAM;
	if (g_error_matches(error, WEFT_ERROR, ERROR_CANNOT_EXECUTE))
		return EXIT_CANNOT_EXECUTE;
	return command->failure;
}

int main(int argc, char **argv)
{
	/* Not LC_NUMERIC: scripts read the numbers. */
	setlocale(LC_CTYPE, "");
	if (argc < 2) {
		print_usage(stderr);
		return EXIT_USAGE;
	}
	if (g_strv_contains((const char *[]){ "--help", "-h", "help", NULL }, argv[1])) {
		print_usage(stdout);
		return 0;
	}
	if (strcmp(argv[1], "--version") == 0) {
		puts(PACKAGE_STRING);
		return 0;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		if (strcmp(argv[1], commands[i].name) == 0)
			return run(&commands[i], argv + 1);
	}
	command_say("unknown command '%s' (see 'weft --help')", argv[1]);
	return EXIT_USAGE;
}
