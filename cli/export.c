/* weft export: one metric's stacks, for another viewer. */
#include "analysis/export/export.h"

#include <errno.h>

#include "cli/input.h"

static const struct command_help help = {
	.summary = "Write a trace's stacks in another viewer's format. Values are nanoseconds.\n\n"
		   "Metrics:\n"
		   "  lock-wait    time waited for locks, by the waiter's stack\n"
		   "  lock-blame   the same time, by the holder's stack",
	.examples =
		"Example:\n"
		"  weft export --format=folded --metric=lock-blame | flamegraph.pl > blame.svg\n",
};

static const char *const formats[] = { "folded", NULL };

static bool write_file(const Profile *profile, Metric metric, const char *path, GError **error)
{
	FILE *stream = fopen(path, "we");

	if (stream) {
		export_folded(profile, metric, stream);

		bool failed = ferror(stream);

		if (fclose(stream) == 0 && !failed)
			return true;
	}
	return fail(error, "cannot write %s: %s", path, g_strerror(errno));
}

int command_export(char **argv, GError **error)
{
	g_auto(Input) input = { 0 };
	g_autofree char *format = NULL;
	g_autofree char *metric_name = NULL;
	g_autofree char *path = NULL;
	const GOptionEntry options[] = {
		{ "format", 0, 0, G_OPTION_ARG_STRING, &format, "What to write: folded", "FORMAT" },
		{ "metric", 0, 0, G_OPTION_ARG_STRING, &metric_name, "What to count (lock-wait)",
		  "METRIC" },
		INPUT_OPTIONS(&input),
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &path,
		  "Write to this file, not to standard output", "FILE" },
		G_OPTION_ENTRY_NULL,
	};
	g_auto(GStrv) operands = command_parse(argv, &help, options, error);

	if (!operands || !command_refuse_operands(operands, error) ||
	    command_choose("--format", format, formats, error) < 0)
		return 0;

	int metric =
		metric_name ? command_choose("--metric", metric_name, metric_names(), error) : 0;
	g_autoptr(Profile) profile = metric < 0 ? NULL : input_load(&input, error);

	if (!profile || !input_has_metric(profile, metric, error))
		return 0;
	input_say_losses(profile);
	if (path && !g_str_equal(path, "-"))
		write_file(profile, metric, path, error);
	else
		export_folded(profile, metric, stdout);
	return 0;
}
