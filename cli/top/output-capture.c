#include "cli/top/output-capture.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "analysis/trace/folder.h"
#include "analysis/writer/plain-text.h"
#include "cli/top/terminal.h"
#include "os/notice.h"

#define VIEW_TAIL_BYTES (64 << 10)

/* This much is printed when the view closes. More would only scroll by, so it stays in the file. */
#define REPLAY_TAIL_BYTES (256 << 10)

/*
 * The number of reads at the end. They cover more than a pseudo-terminal buffers, but there must be
 * a limit, because a process that outlives the recording could write for ever.
 */
#define LAST_PUMPS_MAX 64

int output_capture_open(OutputCapture *capture, GError **error)
{
	struct termios modes;

	capture->source = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);

	int sink = capture->source >= 0 && unlockpt(capture->source) == 0
			   ? ioctl(capture->source, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC)
			   : -1;

	if (sink < 0 || tcgetattr(sink, &modes) != 0) {
		g_set_error(error, WEFT_ERROR, ERROR_FAILED,
			    "cannot make a terminal for the program's output: %s",
			    g_strerror(errno));
		return -1;
	}
	/* Leave the translation of newlines to the real terminal. */
	modes.c_oflag &= ~(tcflag_t)OPOST;
	tcsetattr(sink, TCSANOW, &modes);
	output_capture_resize(capture);
	capture->file = g_file_open_tmp("weft-output-XXXXXX", &capture->path, error);
	if (capture->file < 0) {
		close(sink);
		return -1;
	}
	fcntl(capture->file, F_SETFD, FD_CLOEXEC);
	return sink;
}

/* Returns whether there was anything to read. */
static bool pump_once(OutputCapture *capture)
{
	ssize_t size = read(capture->source, capture->pending, sizeof capture->pending);

	if (size == 0 || (size < 0 && errno != EAGAIN && capture->source >= 0)) {
		close(capture->source);
		capture->source = -1;
	}
	if (size <= 0)
		return false;
	if (capture->file < 0)
		terminal_write(STDOUT_FILENO, capture->pending, size);
	else if (terminal_write(capture->file, capture->pending, size))
		capture->size += size;
	else
		capture->pending_size = size;
	return true;
}

bool output_capture_pump(OutputCapture *capture)
{
	pump_once(capture);
	return !capture->pending_size;
}

void output_capture_resize(const OutputCapture *capture)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
		ioctl(capture->source, TIOCSWINSZ, &size);
}

/* Returns the last @limit bytes at most, starting at the beginning of a line if possible. */
static GString *read_tail(const OutputCapture *capture, size_t limit)
{
	size_t size = MIN(capture->size, limit);
	GString *tail = g_string_set_size(g_string_new(NULL), size);
	ssize_t count = pread(capture->file, tail->str, size, (off_t)(capture->size - size));

	g_string_truncate(tail, MAX(count, 0));

	const char *newline = size < capture->size ? memchr(tail->str, '\n', tail->len) : NULL;

	return newline ? g_string_erase(tail, 0, newline + 1 - tail->str) : tail;
}

/* Expands tabs. Drops escape sequences, and text that a carriage return would overwrite. */
static char *clean_line(char *line)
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

GStrv output_capture_last_lines(const OutputCapture *capture)
{
	g_autoptr(GString) tail = read_tail(capture, VIEW_TAIL_BYTES);

	for (size_t i = 0; i < tail->len; i++) {
		if (!tail->str[i])
			tail->str[i] = ' ';
	}

	GStrv lines = g_strsplit(g_strchomp(tail->str), "\n", -1);

	for (char **line = lines; *line; line++) {
		g_autofree char *raw = *line;

		*line = clean_line(raw);
	}
	return lines;
}

void output_capture_pass_through(OutputCapture *capture)
{
	if (capture->file < 0)
		return;

	g_autoptr(GString) tail = read_tail(capture, REPLAY_TAIL_BYTES);
	g_autofree char *path = g_steal_pointer(&capture->path);
	g_autofree char *size = folder_format_size(capture->size);

	terminal_write(STDOUT_FILENO, tail->str, tail->len);
	terminal_write(STDOUT_FILENO, capture->pending, capture->pending_size);
	if (tail->len < capture->size)
		notice_print("that was the end of the program's output so far; all %s are in %s",
			     size, path);
	else
		unlink(path);
	close(capture->file);
	capture->file = -1;
	capture->pending_size = 0;
}

void output_capture_close(OutputCapture *capture)
{
	output_capture_pass_through(capture);
	for (unsigned i = 0; i < LAST_PUMPS_MAX && pump_once(capture); i++)
		continue;
	if (capture->source >= 0)
		close(capture->source);
	capture->source = -1;
}
