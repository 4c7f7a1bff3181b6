#include "cli/top/output-capture.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "analysis/export/plain.h"
#include "analysis/trace/folder.h"
#include "cli/options/options.h"
#include "cli/top/terminal.h"

#define VIEWED_SIZE (64 << 10)

/* More would only scroll by, so it stays in the file. */
#define REPLAYED_SIZE (256 << 10)

/* More than a terminal holds. A process that has outlived the recording could go on for ever. */
#define LAST_PUMPS_MAX 64

int output_capture_open(OutputCapture *spool, GError **error)
{
	struct termios modes;

	spool->source = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);

	int sink = spool->source >= 0 && unlockpt(spool->source) == 0
			   ? ioctl(spool->source, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC)
			   : -1;

	if (sink < 0 || tcgetattr(sink, &modes) != 0) {
		g_set_error(error, WEFT_ERROR, ERROR_FAILED,
			    "cannot make a terminal for the program's output: %s",
			    g_strerror(errno));
		return -1;
	}
	/* The real terminal will do that. */
	modes.c_oflag &= ~(tcflag_t)OPOST;
	tcsetattr(sink, TCSANOW, &modes);
	output_capture_resize(spool);
	spool->file = g_file_open_tmp("weft-output-XXXXXX", &spool->path, error);
	if (spool->file < 0) {
		close(sink);
		return -1;
	}
	fcntl(spool->file, F_SETFD, FD_CLOEXEC);
	return sink;
}

/* Returns whether anything came. */
static bool move_some(OutputCapture *spool)
{
	ssize_t size = read(spool->source, spool->pending, sizeof spool->pending);

	if (size == 0 || (size < 0 && errno != EAGAIN && spool->source >= 0)) {
		close(spool->source);
		spool->source = -1;
	}
	if (size <= 0)
		return false;
	if (spool->file < 0)
		terminal_write(STDOUT_FILENO, spool->pending, size);
	else if (terminal_write(spool->file, spool->pending, size))
		spool->size += size;
	else
		spool->pending_size = size;
	return true;
}

bool output_capture_pump(OutputCapture *spool)
{
	move_some(spool);
	return !spool->pending_size;
}

void output_capture_resize(const OutputCapture *spool)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
		ioctl(spool->source, TIOCSWINSZ, &size);
}

/* At most @limit bytes, from the start of a line if there is one. */
static GString *read_tail(const OutputCapture *spool, size_t limit)
{
	size_t size = MIN(spool->size, limit);
	GString *tail = g_string_set_size(g_string_new(NULL), size);
	ssize_t count = pread(spool->file, tail->str, size, (off_t)(spool->size - size));

	g_string_truncate(tail, MAX(count, 0));

	const char *newline = size < spool->size ? memchr(tail->str, '\n', tail->len) : NULL;

	return newline ? g_string_erase(tail, 0, newline + 1 - tail->str) : tail;
}

/* Leaves out colours and the like, and what a carriage return would have written over. */
static char *tidy_line(char *line)
{
	g_autoptr(GString) text = g_string_new(NULL);
	const char *last_return = strrchr(g_strchomp(line), '\r');

	for (const char *at = last_return ? last_return + 1 : line; *at; at++) {
		size_t arguments =
			at[0] == '\033' && at[1] == '[' ? strspn(at + 2, "0123456789;?") : 0;

		if (at[0] == '\033' && at[1] == '[' && g_ascii_isalpha(at[2 + arguments]))
			at += 2 + arguments;
		else if (*at == '\t')
			g_string_append_printf(text, "%*s", (int)(8 - text->len % 8), "");
		else
			g_string_append_c(text, *at);
	}
	return plain_text(text->str);
}

GStrv output_capture_last_lines(const OutputCapture *spool)
{
	g_autoptr(GString) tail = read_tail(spool, VIEWED_SIZE);

	for (size_t i = 0; i < tail->len; i++) {
		if (!tail->str[i])
			tail->str[i] = ' ';
	}

	GStrv lines = g_strsplit(g_strchomp(tail->str), "\n", -1);

	for (char **line = lines; *line; line++) {
		g_autofree char *raw = *line;

		*line = tidy_line(raw);
	}
	return lines;
}

void output_capture_pass_through(OutputCapture *spool)
{
	if (spool->file < 0)
		return;

	g_autoptr(GString) tail = read_tail(spool, REPLAYED_SIZE);
	g_autofree char *path = g_steal_pointer(&spool->path);
	g_autofree char *size = folder_format_size(spool->size);

	terminal_write(STDOUT_FILENO, tail->str, tail->len);
	terminal_write(STDOUT_FILENO, spool->pending, spool->pending_size);
	if (tail->len < spool->size)
		command_say("that was the end of the program's output so far; all %s are in %s",
			    size, path);
	else
		unlink(path);
	close(spool->file);
	spool->file = -1;
	spool->pending_size = 0;
}

void output_capture_close(OutputCapture *spool)
{
	output_capture_pass_through(spool);
	for (unsigned i = 0; i < LAST_PUMPS_MAX && move_some(spool); i++)
		continue;
	if (spool->source >= 0)
		close(spool->source);
	spool->source = -1;
}
