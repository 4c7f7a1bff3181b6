/* weft snapshot: asks a running flight recorder to write out its buffers. */
#include <stdio.h>

#include "cli/commands.h"
#include "os/notice.h"
#include "session/control.h"

static const struct command_help help = {
	.summary =
		"Have a running 'weft record --flight-recorder' write the recent past, and print\n"
		"the snapshot's folder.",
	.examples = "  weft snapshot && weft report\n"
		    "  weft report deadlocks -i \"$(weft snapshot -i /var/log/server.trace)\"\n",
};

int command_snapshot(char **argv, GError **error)
{
	g_autofree char *given = NULL;
	const GOptionEntry options[] = {
		{ "input", 'i', 0, G_OPTION_ARG_FILENAME, &given,
		  "The folder that it records to (" DEFAULT_TRACE ")", "DIR" },
		G_OPTION_ENTRY_NULL,
	};
	g_auto(GStrv) operands = options_parse(argv, &help, options, error);
	const char *folder = given ? given : DEFAULT_TRACE;

	if (!operands || !options_reject_operands(operands, error))
		return 0;

	g_autofree char *answer = control_request(folder, MESSAGE_SNAPSHOT, error);

	if (!answer)
		return 0;

	g_auto(GStrv) lines = g_strsplit(answer, "\n", 2);
	g_autofree char *path = g_build_filename(folder, lines[0], NULL);

	puts(path);
	if (lines[0] && lines[1])
		notice_print("the snapshot is incomplete: %s", lines[1]);
	return 0;
}
