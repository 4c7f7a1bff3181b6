/* Prints weft's own messages to the user: one line each, after "weft: ". */
#pragma once

#include <glib.h>

/* Any thread may call this. */
G_GNUC_PRINTF(1, 2) void notice_print(const char *format, ...);

/* Sends the messages to @descriptor instead of standard error. Call it before starting threads. */
void notice_redirect(int descriptor);
