/* Makes text from a traced program safe to print. */
#pragma once

#include <glib.h>

/*
 * Returns valid UTF-8 on one line. Whatever a terminal would act on, or that reorders the text
 * around it, is spelled out as \xNN or \uNNNN.
 */
char *plain_text(const char *text);

/* Returns how many columns of a terminal the text takes. */
long plain_width(const char *plain);

/* Does the same for the one character at @at. */
int plain_character_width(const char *at);

/* Copies plain text. If it is wider than @width, three dots replace its middle. */
char *plain_fit(const char *plain, long width);
