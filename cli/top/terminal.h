/* Switches the terminal to a full screen with single-key input, draws on it, and restores it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <termios.h>

/* Any other key is represented by its character. */
enum key {
	KEY_NONE,
	KEY_UP = 256,
	KEY_DOWN,
	KEY_LEFT,
	KEY_RIGHT,
	KEY_PAGE_UP,
	KEY_PAGE_DOWN,
	KEY_HOME,
	KEY_END,
	KEY_BACK_TAB,
};

typedef struct {
	int keyboard; /* /dev/tty, or -1 if standard output cannot show a full screen. */
	bool on_screen;
	struct termios saved_modes;
} Terminal;

void terminal_init(Terminal *terminal);

/* Both may be called repeatedly. Entering does nothing while the job is in the background. */
void terminal_enter_screen(Terminal *terminal);
void terminal_leave_screen(Terminal *terminal);

void terminal_get_size(unsigned *rows, unsigned *columns);

/* Returns the first key in *@text, which must not be empty, and advances past it. */
int terminal_parse_key(const char **text);

/* Redraws the screen. All lines but the first and the last are scrolled left by @shift columns. */
void terminal_draw(const GPtrArray *lines, unsigned shift);

/* Writes all the bytes without stdio, waiting if necessary. Returns false on an error. */
bool terminal_write(int stream, const char *bytes, size_t size);
