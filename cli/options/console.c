#include "cli/options/console.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "analysis/writer/plain-text.h"
#include "os/notice.h"
#include "privileges/output-file.h"

#define WIDTH_DEFAULT 100
#define WIDTH_MIN 40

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

FILE *console_open_output(const char *path, GError **error)
{
	if (!path || g_str_equal(path, "-"))
		return stdout;

	FILE *stream = output_file_is_open() ? fdopen(output_file_take(), "w") : fopen(path, "we");

	if (!stream)
		g_set_error(error, WEFT_ERROR, ERROR_FAILED, "cannot write %s: %s", path,
			    g_strerror(errno));
	return stream;
}

bool console_close_output(FILE *stream, const char *path, GError **error)
{
	if (stream == stdout)
		return !*error;

	bool failed = ferror(stream);

	failed |= fclose(stream) != 0;
	return !*error && ((!failed && output_file_finish()) ||
			   fail(error, "cannot write %s: %s", path, g_strerror(errno)));
}

void console_warn_untrusted(const char *message)
{
	g_autofree char *plain = plain_text(message);

	notice_print("%s", plain);
}
