/* The terminal as a whole screen with keys, and back to how it was. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <termios.h>

/* Any other key is its character. */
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
	int keyboard; /* -1 if standard output is no terminal that can show a screen. */
	bool on_screen;
	struct termios before;
} Terminal;

void terminal_init(Terminal *terminal);

/* Does nothing while the job is in the background. Each of the two may be repeated. */
void terminal_enter_screen(Terminal *terminal);
void terminal_leave_screen(Terminal *terminal);

void terminal_get_size(unsigned *rows, unsigned *columns);

/* Takes one key from the start of the text, which must not be empty. */
int terminal_parse_key(const char **text);

/* Replaces the screen. The lines between the first and the last move left by @shift columns. */
void terminal_draw(const GPtrArray *lines, unsigned shift);

/* All of it, past stdio. Returns false if the stream takes no more. */
bool terminal_write(int stream, const char *bytes, size_t size);
