/* How the commands print: the style of standard output, output files, and quoting in messages. */
#pragma once

#include "analysis/export/export.h"

/* Returns the width and the use of colour that suit standard output. */
TextOptions console_style(void);

/* Calls @write to fill the file @path, or standard output if @path is NULL or "-". */
bool console_write_output(const char *path, bool (*write)(FILE *stream, void *data, GError **error),
			  void *data, GError **error);

/* Prints a message on standard error that has text from a trace, which may not be safe to print. */
void console_warn_untrusted(const char *message);

/* Returns a copy of @word that is quoted for a shell if it needs to be. */
char *console_quote(const char *word);
