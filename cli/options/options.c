#include "cli/options/options.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/options/quantity.h"
#include "cli/options/trial-parse.h"
#include "privileges/output-file.h"

#define WIDTH_DEFAULT 100
#define WIDTH_MIN 40

#define HELP_WIDTH 80
#define HELP_MARGIN 28

void (*options_completion_hook)(char **argv, const struct command_help *help,
				const GOptionEntry *options);

struct syntax {
	const char *name;
	const struct command_help *help;
	const GOptionEntry *options;
};

bool options_value_is_optional(const GOptionEntry *option)
{
	return option->flags & G_OPTION_FLAG_OPTIONAL_ARG ||
	       (option->arg_description && option->arg_description[0] == '[');
}

static char *spell_option(const GOptionEntry *option)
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
	g_autofree char *spelling = spell_option(option);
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

static void explain_refusal(const GError *cause, const GOptionEntry *options, GError **error)
{
	const char *flag = strchr(cause->message, '-');
	g_autoptr(GString) text = g_string_new(cause->message);

	if (flag && g_error_matches(cause, G_OPTION_ERROR, G_OPTION_ERROR_UNKNOWN_OPTION)) {
		const char *name = flag + strspn(flag, "-");
		g_autofree char *typed = g_strndup(name, strcspn(name, "="));
		const char *meant = NULL;

		for (; options->long_name; options++) {
			if (g_str_equal(typed, options->long_name) ||
			    (!meant && options_is_near_miss(typed, options->long_name)))
				meant = options->long_name;
		}
		if (meant)
			g_string_append_printf(text, "; did you mean --%s?", meant);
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
	       fail_as(error, ERROR_USAGE,
		       "%s is no program; a process id needs -p, and an optional value needs =, as in --cpu=100",
		       name);
}

GStrv options_parse(char **argv, const struct command_help *help, const GOptionEntry *options,
		    GError **error)
{
	g_autofree GOptionEntry *all = gather_options(help, options);

	if (options_completion_hook) {
		options_completion_hook(argv, help, all);
		exit(EXIT_SUCCESS);
	}
	if (!trial_parse_check(argv, all, help->stop_at_operand, error))
		return NULL;

	struct syntax syntax = { argv[0], help, all };
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	g_auto(GStrv) words = g_strdupv(argv);
	g_autoptr(GError) cause = NULL;

	g_option_context_set_main_group(context, g_option_group_new("", "", "", &syntax, NULL));
	g_option_context_add_main_entries(context, all, NULL);
	g_option_context_set_help_enabled(context, false);
	g_option_context_set_strict_posix(context, help->stop_at_operand);
	if (!g_option_context_parse_strv(context, &words, &cause)) {
		explain_refusal(cause, all, error);
		return NULL;
	}

	/* GLib leaves the "--" in place if an option follows it. */
	return g_strdupv(words + (g_strcmp0(words[1], "--") == 0 ? 2 : 1));
}

bool fail_usage(GError **error, const char *text)
{
	return fail_as(error, ERROR_USAGE, "%s", text);
}

bool options_reject_operands(char **operands, GError **error)
{
	return !operands[0] || fail_as(error, ERROR_USAGE, "unexpected argument '%s'", operands[0]);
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

char *console_quote(const char *word)
{
	const char *plain = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+,-./:=@_";

	return word[0] && !word[strspn(word, plain)] ? g_strdup(word) : g_shell_quote(word);
}

TextOptions console_style(void)
{
	TextOptions style = { .is_terminal = isatty(STDOUT_FILENO), .width = WIDTH_DEFAULT };
	const char *no_colour = g_getenv("NO_COLOR");
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col)
		style.width = MAX(size.ws_col, WIDTH_MIN);
	style.colour = style.is_terminal && !(no_colour && *no_colour) &&
		       g_strcmp0(g_getenv("TERM"), "dumb") != 0;
	return style;
}

bool console_write_output(const char *path, bool (*write)(FILE *, void *, GError **), void *data,
			  GError **error)
{
	if (!path || g_str_equal(path, "-"))
		return write(stdout, data, error);

	FILE *stream = output_file_is_open() ? fdopen(output_file_take(), "w") : fopen(path, "we");

	if (stream) {
		bool written = write(stream, data, error);
		bool failed = ferror(stream);

		if ((fclose(stream) == 0 && !failed && (!written || output_file_finish())) ||
		    !written)
			return written;
	}
	return fail(error, "cannot write %s: %s", path, g_strerror(errno));
}

void notice_print(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *text = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	fprintf(stderr, "weft: %s\n", text);
}
