#include "cli/top/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* Switch to the alternate screen, hide the cursor and turn wrapping off; then undo all that. */
#define SCREEN_ENTER "\033[?1049h\033[?25l\033[?7l"
#define SCREEN_LEAVE "\033[0m\033[?7h\033[?25h\033[?1049l"

#define ROWS_DEFAULT 24
#define COLUMNS_DEFAULT 80

void terminal_init(Terminal *terminal)
{
	bool can_draw = isatty(STDOUT_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;

	/* Keys are read from /dev/tty, because standard input may belong to the program. */
	*terminal = (Terminal){
		.keyboard = can_draw ? open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1
	};
}

bool terminal_write(int stream, const char *bytes, size_t size)
{
	while (size) {
		ssize_t count = write(stream, bytes, size);

		if (count < 0 && errno != EAGAIN && errno != EINTR)
			return false;
		if (count < 0)
			poll(&(struct pollfd){ stream, POLLOUT, 0 }, 1, -1);
		bytes += MAX(count, 0);
		size -= MAX(count, 0);
	}
	return true;
}

void terminal_enter_screen(Terminal *terminal)
{
	if (terminal->on_screen || tcgetpgrp(terminal->keyboard) != getpgrp() ||
	    tcgetattr(terminal->keyboard, &terminal->saved_modes) != 0)
		return;

	struct termios keys = terminal->saved_modes;

	/* Ctrl-C and Ctrl-Z still signal the whole job. */
	keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
	keys.c_cc[VMIN] = 1;
	keys.c_cc[VTIME] = 0;
	tcsetattr(terminal->keyboard, TCSANOW, &keys);
	terminal_write(STDOUT_FILENO, SCREEN_ENTER, strlen(SCREEN_ENTER));
	terminal->on_screen = true;
}

void terminal_leave_screen(Terminal *terminal)
{
	if (!terminal->on_screen)
		return;
	terminal_write(STDOUT_FILENO, SCREEN_LEAVE, strlen(SCREEN_LEAVE));
	tcsetattr(terminal->keyboard, TCSANOW, &terminal->saved_modes);
	terminal->on_screen = false;
}

void terminal_get_size(unsigned *rows, unsigned *columns)
{
	struct winsize size = { 0 };

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	*rows = size.ws_row ? size.ws_row : ROWS_DEFAULT;
	*columns = size.ws_col ? size.ws_col : COLUMNS_DEFAULT;
}

int terminal_parse_key(const char **text)
{
	static const struct {
		const char *ending;
		enum key key;
	} sequences[] = {
		{ "A", KEY_UP },         { "B", KEY_DOWN },     { "C", KEY_RIGHT },
		{ "D", KEY_LEFT },       { "H", KEY_HOME },     { "1~", KEY_HOME },
		{ "F", KEY_END },        { "4~", KEY_END },     { "5~", KEY_PAGE_UP },
		{ "6~", KEY_PAGE_DOWN }, { "Z", KEY_BACK_TAB },
	};
	const char *at = (*text)++;

	if (at[0] != '\033' || (at[1] != '[' && at[1] != 'O'))
		return (unsigned char)at[0];

	const char *ending = at + 2;

	*text = ending + strspn(ending, "0123456789;");
	*text += **text != '\0';
	for (size_t i = 0; i < G_N_ELEMENTS(sequences); i++) {
		if (g_str_has_prefix(ending, sequences[i].ending))
			return sequences[i].key;
	}
	return KEY_NONE;
}

/*
 * Appends the part of @line that starts at column @from and fits in @columns. Returns how many
 * columns that fills. The only escape sequences in a line set colours, and all of them are kept.
 */
static unsigned append_clipped(GString *screen, const char *line, unsigned from, unsigned columns)
{
	unsigned column = 0;
	unsigned filled = 0;

	for (const char *next; *line; line = next) {
		if (*line == '\033') {
			next = strchrnul(line, 'm');
			next += *next != '\0';
			g_string_append_len(screen, line, next - line);
			continue;
		}

		gunichar character = g_utf8_get_char(line);
		unsigned width =
			g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);

		next = g_utf8_next_char(line);
		if (column >= from && column + width <= from + columns) {
			g_string_append_len(screen, line, next - line);
			filled += width;
		}
		column += width;
	}
	return filled;
}

void terminal_draw(const GPtrArray *lines, unsigned shift)
{
	g_autoptr(GString) screen = g_string_new(NULL);
	unsigned rows;
	unsigned columns;

	terminal_get_size(&rows, &columns);
	for (unsigned row = 0; row < MIN(rows, lines->len); row++) {
		g_string_append_printf(screen, "\033[%u;1H", row + 1);
		/* Erasing the rest of a full line would also erase its last character. */
		if (append_clipped(screen, lines->pdata[row],
				   row && row + 1 < lines->len ? shift : 0, columns) < columns)
			g_string_append(screen, "\033[K");
	}
	terminal_write(STDOUT_FILENO, screen->str, screen->len);
}
