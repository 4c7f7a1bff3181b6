/* weft env: prints a shell line that makes LTTng's helper names resolve to weft's libraries. */
#include <stdio.h>

#include "cli/commands.h"
#include "cli/options/console.h"
#include "cli/options/installation.h"

static const struct command_help help = {
	.summary = "Print the shell line after which LD_PRELOAD=liblttng-ust-pthread-wrapper.so,\n"
		   "and the other helpers' names, load weft's libraries.",
	.examples = "  eval \"$(weft env)\"\n"
		    "  lttng create && lttng enable-event -u 'weft:*' && lttng start\n"
		    "  LD_PRELOAD=liblttng-ust-pthread-wrapper.so ./server\n",
};

int command_env(char **argv, GError **error)
{
	g_auto(GStrv) operands = options_parse(argv, &help, NULL, error);

	if (!operands || !options_reject_operands(operands, error))
		return 0;

	g_autofree char *folder = installation_libraries(error);

	if (!folder)
		return 0;

	g_autofree char *quoted = console_quote(folder);

	printf("export LD_LIBRARY_PATH=%s\"${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}\"\n", quoted);
	return 0;
}
