/* weft report: the answer, for a person or for a script. */
#include "analysis/export/export.h"
#include "cli/input.h"

static const struct command_help help = {
	.operands = "[locks]",
	.summary = "Rank locks by the time that threads waited for them, and show who held each\n"
		   "while who waited.",
	.examples = "Examples:\n"
		    "  weft report\n"
		    "  weft report -i ~/lttng-traces/my-session-*\n"
		    "  weft report locks --json | jq '.locks[0].holders[0].stack[0]'\n",
};

static bool check_operands(char **operands, GError **error)
{
	if (!operands[0])
		return true;
	if (!g_str_equal(operands[0], "locks") && g_file_test(operands[0], G_FILE_TEST_IS_DIR))
		return fail_as(error, ERROR_USAGE, "to read a folder, put -i before it: -i %s",
			       operands[0]);
	if (command_choose("report", operands[0], (const char *[]){ "locks", NULL }, error) < 0)
		return false;
	return command_refuse_operands(operands + 1, error);
}

int command_report(char **argv, GError **error)
{
	g_auto(GStrv) folders = NULL;
	gboolean json = false;
	const GOptionEntry options[] = {
		INPUT_OPTION(&folders),
		{ "json", 0, 0, G_OPTION_ARG_NONE, &json, "Write everything, as JSON", NULL },
		G_OPTION_ENTRY_NULL,
	};
	g_auto(GStrv) operands = command_parse(argv, &help, options, error);

	if (!operands || !check_operands(operands, error))
		return 0;

	g_autoptr(Profile) profile = input_load(folders, error);

	if (profile && json)
		export_json(profile, stdout);
	else if (profile)
		export_text(profile, stdout);
	return 0;
}
