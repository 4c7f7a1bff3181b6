/* Writes a command so that a shell runs it as it is printed, whatever its words contain. */
#pragma once

#include <glib.h>

/*
 * Returns the NULL-terminated @words as plain text that is quoted for a shell. If that is wider
 * than @width, it has several lines that end in a backslash. Each line after the first starts with
 * @indent spaces, which do not count towards @width, unless it continues a word.
 */
char *command_format(const char *const *words, long width, int indent);
