/*
 * Reads a file of /proc line by line. Like the rest of this folder, it also runs in the traced
 * process. So it allocates nothing, and makes raw system calls, which reach no wrapper, leave errno
 * alone and are no cancellation points.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LINE_READER_SIZE 4096

struct line_reader {
	int file;
	size_t next; /* These two bound the text that has not been returned yet. */
	size_t end;
	bool is_in_long_line;
	char text[LINE_READER_SIZE];
};

/* Opens the file @name in @folder for reading. Returns a negative number if it fails. */
int proc_file_open(const char *folder, const char *name);
void proc_file_close(int file);

bool line_reader_open(struct line_reader *reader, const char *folder, const char *name);

/* Returns the next line without its newline, or NULL. A line that is too long loses its end. */
const char *line_reader_next(struct line_reader *reader);

void line_reader_close(struct line_reader *reader);

/* Returns what follows @prefix in @text, or NULL if @text does not begin with it. */
const char *line_after(const char *text, const char *prefix);

/* Reads a number after any blanks, and moves *@text past it. @base is 10 or 16. */
uint64_t line_take_number(const char **text, unsigned base);

/* If @line is like "Rss:  12 kB" and begins with @key, this sets *@bytes and returns true. */
bool line_read_size(const char *line, const char *key, uint64_t *bytes);
