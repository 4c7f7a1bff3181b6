#include "cli/options/options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/options/quantity.h"

#define HELP_WIDTH 80
#define HELP_MARGIN 28

void (*options_completion_hook)(char **argv, const struct command_help *help,
				const GOptionEntry *options);

struct syntax {
	const char *name;
	const struct command_help *help;
	const GOptionEntry *options;
};

const GOptionEntry *options_find(const GOptionEntry *options, const char *word)
{
	g_autofree char *flag = g_strndup(word, strcspn(word, "="));

	for (; options->long_name; options++) {
		if (g_str_has_prefix(flag, "--")
			    ? g_str_equal(flag + 2, options->long_name)
			    : g_str_equal(flag, ((char[]){ '-', options->short_name, 0 })))
			return options;
	}
	return NULL;
}

bool options_value_is_optional(const GOptionEntry *option)
{
	return option->flags & G_OPTION_FLAG_OPTIONAL_ARG ||
	       (option->arg_description && option->arg_description[0] == '[');
}

static char *format_option(const GOptionEntry *option)
{
	const char *value = option->arg_description;
	GString *text = g_string_new("  ");

	if (option->short_name)
		g_string_append_printf(text, "-%c, ", option->short_name);
	g_string_append_printf(text, "--%s", option->long_name);
	if (options_value_is_optional(option))
		g_string_append_printf(text, "[=%s%s", value + (*value == '['),
				       *value == '[' ? "" : "]");
	else if (value)
		g_string_append_printf(text, "=%s", value);
	return g_string_free(text, false);
}

/* GLib's own help neither wraps its lines nor shows that a value is optional. */
static void print_option(const GOptionEntry *option)
{
	g_autofree char *spelling = format_option(option);
	g_auto(GStrv) words = g_strsplit(option->description, " ", -1);
	int column = printf("%-*s", HELP_MARGIN - 1, spelling);

	if (column >= HELP_MARGIN)
		column = HELP_WIDTH;
	for (char **word = words; *word; word++) {
		if (column + 1 + strlen(*word) > HELP_WIDTH)
			column = printf("\n%*s", HELP_MARGIN - 1, "") - 1;
		column += printf(" %s", *word);
	}
	putchar('\n');
}

static gboolean print_help(G_GNUC_UNUSED const char *flag, G_GNUC_UNUSED const char *value,
			   void *data, G_GNUC_UNUSED GError **error)
{
	const struct syntax *syntax = data;
	const struct command_help *help = syntax->help;

	printf("Usage:\n  weft %s [OPTION...]%s%s\n\n%s\n\nOptions:\n", syntax->name,
	       help->operands ? " " : "", help->operands ? help->operands : "", help->summary);
	for (const GOptionEntry *option = syntax->options; option->long_name; option++)
		print_option(option);
	printf("\nExamples:\n%s\n'man weft-%s' has more.\n", help->examples, syntax->name);
	exit(EXIT_SUCCESS);
}

static GOptionEntry *gather_options(const struct command_help *help, const GOptionEntry *own)
{
	static const GOptionEntry for_all[] = {
		{ "help", 'h', G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, print_help,
		  "Show this help", NULL },
		G_OPTION_ENTRY_NULL,
	};
	const GOptionEntry *lists[] = { own, help->more_options, help->last_options, for_all };
	GArray *all = g_array_new(true, true, sizeof(GOptionEntry));

	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
		for (const GOptionEntry *option = lists[i]; option && option->long_name; option++)
			g_array_append_vals(all, option, 1);
	}
	return (GOptionEntry *)g_array_free(all, false);
}

bool options_is_near_miss(const char *typed, const char *name)
{
	size_t shared = 0;

	while (typed[shared] && typed[shared] == name[shared])
		shared++;
	typed += shared;
	name += shared;
	if (!*typed)
		return shared >= 3;
	if (g_str_equal(typed + 1, name))
		return true;
	return *name &&
	       (g_str_equal(typed, name + 1) || g_str_equal(typed + 1, name + 1) ||
		(typed[0] == name[1] && typed[1] == name[0] && g_str_equal(typed + 2, name + 2)));
}

/* Turns GLib's error into a usage error, with a suggestion if an option seems misspelled. */
static void explain_parse_error(const GError *cause, const GOptionEntry *options, GError **error)
{
	const char *flag = strchr(cause->message, '-');
	g_autoptr(GString) text = g_string_new(cause->message);

	if (flag && g_error_matches(cause, G_OPTION_ERROR, G_OPTION_ERROR_UNKNOWN_OPTION)) {
		const char *name = flag + strspn(flag, "-");
		g_autofree char *typed = g_strndup(name, strcspn(name, "="));
		const char *suggestion = NULL;

		for (; options->long_name; options++) {
			if (g_str_equal(typed, options->long_name) ||
			    (!suggestion && options_is_near_miss(typed, options->long_name)))
				suggestion = options->long_name;
		}
		if (suggestion)
			g_string_append_printf(text, "; did you mean --%s?", suggestion);
	}
	text->str[0] = g_ascii_tolower(text->str[0]);
	g_set_error_literal(error, WEFT_ERROR, ERROR_USAGE, text->str);
}

bool options_check_program_name(const char *name, GError **error)
{
	g_autofree char *path = g_find_program_in_path(name);
	uint64_t number;

	if (path)
		return true;
	if (name[0] == '-' && !strchr(name, '/'))
		return fail_usage(error, "weft's options go before --, and the program after it");
	return !g_ascii_isdigit(name[0]) || !quantity_parse_size("", name, &number, NULL) ||
	       fail_usage(
		       error,
		       "%s is no program; a process id needs -p, and an optional value needs =, as in --cpu=100",
		       name);
}

/* Removes the options from *@words. Their callbacks get @data. */
static bool run_glib_parser(GStrv *words, const GOptionEntry *options, bool stop_at_operand,
			    void *data, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);

	g_option_context_set_main_group(context, g_option_group_new("", "", "", data, NULL));
	g_option_context_add_main_entries(context, options, NULL);
	g_option_context_set_help_enabled(context, false);
	g_option_context_set_strict_posix(context, stop_at_operand);
	return g_option_context_parse_strv(context, words, error);
}

/* The state of a trial parse, in which every option goes to on_option() and no variable is set. */
struct trial {
	const GOptionEntry *options;
	GHashTable *values; /* The value that each option was given, keyed by its entry. */
	GError *error;
};

static bool holds_several(const GOptionEntry *option)
{
	return option->arg == G_OPTION_ARG_STRING_ARRAY ||
	       option->arg == G_OPTION_ARG_FILENAME_ARRAY;
}

/* A command initializes a number to 0 or -1 to mean "not given", so that value is refused. */
static bool check_number(const GOptionEntry *option, const char *value, GError **error)
{
	int absent = *(const int *)option->arg_data;
	char *rest;
	long number = strtol(value, &rest, 0);

	return absent > 0 || rest == value || *rest || number != absent ||
	       fail_usage(error, "--%s takes a number from %d up, not %s", option->long_name,
			  absent + 1, value);
}

static gboolean on_option(const char *flag, const char *value, void *data,
			  G_GNUC_UNUSED GError **error)
{
	struct trial *trial = data;
	const GOptionEntry *option = options_find(trial->options, flag);
	const char *earlier = g_hash_table_lookup(trial->values, option);

	if (!value || holds_several(option) || trial->error)
		return true;
	if (earlier && !g_str_equal(earlier, value))
		g_set_error(&trial->error, WEFT_ERROR, ERROR_USAGE,
			    "--%s takes one value, but was given both '%s' and '%s'",
			    option->long_name, earlier, value);
	else if (option->arg == G_OPTION_ARG_INT)
		check_number(option, value, &trial->error);
	g_hash_table_insert(trial->values, (void *)option, g_strdup(value));
	return true;
}

static GOptionEntry *copy_for_trial(const GOptionEntry *options)
{
	GArray *copies = g_array_new(true, true, sizeof *options);

	for (; options->long_name; options++) {
		GOptionEntry copy = *options;

		/* As a file name, the value reaches the callback unconverted in any locale. */
		copy.flags |= copy.arg == G_OPTION_ARG_NONE ? G_OPTION_FLAG_NO_ARG
							    : G_OPTION_FLAG_FILENAME;
		copy.flags &= ~G_OPTION_FLAG_REVERSE;
		copy.arg = G_OPTION_ARG_CALLBACK;
		copy.arg_data = on_option;
		g_array_append_val(copies, copy);
	}
	return (GOptionEntry *)g_array_free(copies, false);
}

/*
 * Refuses what GLib's parser would accept and then lose: the first of two values for an option that
 * holds only one, and a number that cannot be told from leaving the option out. It must run before
 * the real parse changes the variables, and leaves all other errors for that parse to report.
 */
static bool check_for_lost_values(char **argv, const GOptionEntry *options, bool stop_at_operand,
				  GError **error)
{
	g_autoptr(GHashTable) values = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autofree GOptionEntry *copies = copy_for_trial(options);
	g_auto(GStrv) words = g_strdupv(argv);
	struct trial trial = { options, values, NULL };

	run_glib_parser(&words, copies, stop_at_operand, &trial, NULL);
	if (trial.error)
		g_propagate_error(error, trial.error);
	return !trial.error;
}

GStrv options_parse(char **argv, const struct command_help *help, const GOptionEntry *options,
		    GError **error)
{
	g_autofree GOptionEntry *all = gather_options(help, options);

	if (options_completion_hook) {
		options_completion_hook(argv, help, all);
		exit(EXIT_SUCCESS);
	}
	if (!check_for_lost_values(argv, all, help->stop_at_operand, error))
		return NULL;

	struct syntax syntax = { argv[0], help, all };
	g_auto(GStrv) words = g_strdupv(argv);
	g_autoptr(GError) cause = NULL;

	if (!run_glib_parser(&words, all, help->stop_at_operand, &syntax, &cause)) {
		explain_parse_error(cause, all, error);
		return NULL;
	}

	/* GLib leaves the "--" in place if an option follows it. */
	return g_strdupv(words + (g_strcmp0(words[1], "--") == 0 ? 2 : 1));
}

bool options_reject_operands(char **operands, GError **error)
{
	return !operands[0] || fail_usage(error, "unexpected argument '%s'", operands[0]);
}

int options_choose(const char *what, const char *value, const char *const *choices, GError **error)
{
	for (int i = 0; value && choices[i]; i++) {
		if (strcmp(value, choices[i]) == 0)
			return i;
	}

	g_autofree char *list = g_strjoinv(", ", (char **)choices);

	if (value)
		g_set_error(error, WEFT_ERROR, ERROR_USAGE, "unknown %s '%s'; choose from: %s",
			    what, value, list);
	else
		g_set_error(error, WEFT_ERROR, ERROR_USAGE, "no %s given; choose from: %s", what,
			    list);
	return -1;
}
