#include "cli/options/trial-parse.h"

#include <stdlib.h>

#include "analysis/error.h"

/* A trial parse, in which every option goes to on_option() and no variable is set. */
struct trial {
	const GOptionEntry *options;
	GHashTable *values; /* The first value of each option, by its entry. */
	GError *mistake;
};

/* @flag is spelled as it was typed: "--host", or "-p". */
static const GOptionEntry *find_option(const GOptionEntry *options, const char *flag)
{
	while (flag[1] == '-' ? !g_str_equal(flag + 2, options->long_name)
			      : flag[1] != options->short_name)
		options++;
	return options;
}

static bool holds_several(const GOptionEntry *option)
{
	return option->arg == G_OPTION_ARG_STRING_ARRAY ||
	       option->arg == G_OPTION_ARG_FILENAME_ARRAY;
}

/* A command gives its number a first value of 0 or -1 to learn whether the option was left out. */
static bool check_number(const GOptionEntry *option, const char *value, GError **error)
{
	int absent = *(const int *)option->arg_data;
	char *rest;
	long number = strtol(value, &rest, 0);

	return absent > 0 || rest == value || *rest || number != absent ||
	       fail_as(error, ERROR_USAGE, "--%s takes a number from %d up, not %s",
		       option->long_name, absent + 1, value);
}

static gboolean on_option(const char *flag, const char *value, void *data,
			  G_GNUC_UNUSED GError **error)
{
	struct trial *trial = data;
	const GOptionEntry *option = find_option(trial->options, flag);
	const char *first = g_hash_table_lookup(trial->values, option);

	if (!value || holds_several(option) || trial->mistake)
		return true;
	if (first && !g_str_equal(first, value))
		g_set_error(&trial->mistake, WEFT_ERROR, ERROR_USAGE,
			    "--%s takes one value, but was given both '%s' and '%s'",
			    option->long_name, first, value);
	else if (option->arg == G_OPTION_ARG_INT)
		check_number(option, value, &trial->mistake);
	g_hash_table_insert(trial->values, (void *)option, g_strdup(value));
	return true;
}

static GOptionEntry *copy_for_trial(const GOptionEntry *options)
{
	GArray *copies = g_array_new(true, true, sizeof *options);

	for (; options->long_name; options++) {
		GOptionEntry copy = *options;

		/* A file name's bytes reach the callback whatever the locale. */
		copy.flags |= copy.arg == G_OPTION_ARG_NONE ? G_OPTION_FLAG_NO_ARG
							    : G_OPTION_FLAG_FILENAME;
		copy.flags &= ~G_OPTION_FLAG_REVERSE;
		copy.arg = G_OPTION_ARG_CALLBACK;
		copy.arg_data = on_option;
		g_array_append_val(copies, copy);
	}
	return (GOptionEntry *)g_array_free(copies, false);
}

bool trial_parse_check(char **argv, const GOptionEntry *options, bool stop_at_operand,
		       GError **error)
{
	g_autoptr(GHashTable) values = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	g_autofree GOptionEntry *copies = copy_for_trial(options);
	g_auto(GStrv) words = g_strdupv(argv);
	struct trial trial = { options, values, NULL };

	g_option_context_set_main_group(context, g_option_group_new("", "", "", &trial, NULL));
	g_option_context_add_main_entries(context, copies, NULL);
	g_option_context_set_help_enabled(context, false);
	g_option_context_set_strict_posix(context, stop_at_operand);
	g_option_context_parse_strv(context, &words, NULL);
	if (trial.mistake)
		g_propagate_error(error, trial.mistake);
	return !trial.mistake;
}
