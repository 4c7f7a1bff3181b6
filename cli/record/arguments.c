#include "cli/record/arguments.h"

#include "cli/record/destination.h"
#include "cli/record/settings.h"

/*
 * GLib would take the word after a bare --cpu or --flight-recorder for its value, so those get
 * their defaults spelled out. The operands come from @argv, because the program may have such flags
 * too.
 */
GStrv arguments_parse(char **argv, const struct command_help *help, const GOptionEntry *options,
		      GError **error)
{
	unsigned count = g_strv_length(argv);
	g_autofree char **words = g_memdup2(argv, (count + 1) * sizeof *argv);

	for (unsigned i = 1; i < count; i++) {
		if (g_str_equal(words[i], "--cpu"))
			words[i] = "--cpu=" G_STRINGIFY(CPU_HZ_DEFAULT);
		else if (g_str_equal(words[i], "--flight-recorder"))
			words[i] = "--flight-recorder=" FLIGHT_SIZE_DEFAULT;
	}

	g_auto(GStrv) command = options_parse(words, help, options, error);

	return command ? g_strdupv(argv + count - g_strv_length(command)) : NULL;
}
