/* How the commands print: the style of standard output, output files, and quoting in messages. */
#pragma once

#include "analysis/writer/text-writer.h"

/* Returns the width and the use of colour that suit standard output. */
TextOptions console_style(void);

/* Returns a stream for the file @path, standard output if @path is NULL or "-", or else NULL. */
FILE *console_open_output(const char *path, GError **error);

/* Fails if a write failed. If *@error is set already, it only closes the stream, and fails. */
bool console_close_output(FILE *stream, const char *path, GError **error);

/* Prints a message on standard error that has text from a trace, which may not be safe to print. */
void console_warn_untrusted(const char *message);

/* Returns a copy of @word that is quoted for a shell if it needs to be. */
char *console_quote(const char *word);
