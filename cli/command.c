#include "cli/command.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define WIDTH_DEFAULT 100
#define WIDTH_MIN 40

GStrv command_parse(char **argv, const struct command_help *help, const GOptionEntry *options,
		    GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new(help->operands);
	g_autofree char *name = g_strconcat("weft ", argv[0], NULL);
	g_auto(GStrv) words = g_strdupv(argv);
	g_autoptr(GError) cause = NULL;

	g_set_prgname(name);
	g_option_context_set_summary(context, help->summary);
	g_option_context_set_description(context, help->examples);
	g_option_context_set_strict_posix(context, help->stop_at_operand);
	if (options)
		g_option_context_add_main_entries(context, options, NULL);
	if (help->more_options)
		g_option_context_add_main_entries(context, help->more_options, NULL);
	if (help->last_options)
		g_option_context_add_main_entries(context, help->last_options, NULL);
	if (!g_option_context_parse_strv(context, &words, &cause)) {
		g_set_error(error, WEFT_ERROR, ERROR_USAGE, "%s", cause->message);
		return NULL;
	}
	/* GLib leaves the "--" in place if an option follows it. */
	return g_strdupv(words + (g_strcmp0(words[1], "--") == 0 ? 2 : 1));
}

bool command_refuse(GError **error, const char *text)
{
	return fail_as(error, ERROR_USAGE, "%s", text);
}

bool command_refuse_operands(char **operands, GError **error)
{
	return !operands[0] || fail_as(error, ERROR_USAGE, "unexpected argument '%s'", operands[0]);
}

int command_choose(const char *what, const char *value, const char *const *choices, GError **error)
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

char *command_quote(const char *word)
{
	const char *plain = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+,-./:=@_";

	return word[0] && !word[strspn(word, plain)] ? g_strdup(word) : g_shell_quote(word);
}

TextStyle command_style(void)
{
	TextStyle style = { .is_terminal = isatty(STDOUT_FILENO), .width = WIDTH_DEFAULT };
	const char *no_colour = g_getenv("NO_COLOR");
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col)
		style.width = MAX(size.ws_col, WIDTH_MIN);
	style.colour = style.is_terminal && !(no_colour && *no_colour) &&
		       g_strcmp0(g_getenv("TERM"), "dumb") != 0;
	return style;
}

bool command_write(const char *path, bool (*write)(FILE *, void *, GError **), void *data,
		   GError **error)
{
	if (!path || g_str_equal(path, "-"))
		return write(stdout, data, error);

	FILE *stream = fopen(path, "we");

	if (stream) {
		bool written = write(stream, data, error);
		bool failed = ferror(stream);

		if ((fclose(stream) == 0 && !failed) || !written)
			return written;
	}
	return fail(error, "cannot write %s: %s", path, g_strerror(errno));
}

void command_say(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *text = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	fprintf(stderr, "weft: %s\n", text);
}
