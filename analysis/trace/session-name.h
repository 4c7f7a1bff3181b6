/*
 * A recording's labels are a part of its LTTng session's name:
 *
 *	weft-1234-89abcdef,service=shop,version=1.2
 *
 * LTTng copies that name into the metadata of every trace, snapshot and chunk, and a relay names
 * its folders after it. So the labels need no event, and can be read without decoding anything.
 *
 * A list of labels has texts of the form KEY=VALUE, and ends with NULL.
 */
#pragma once

#include "analysis/error.h"

/* Fails with a usage error unless each label is KEY=VALUE. @labels may be NULL. */
bool labels_check(const char *const *labels, GError **error);

/* Returns a name for a new session. It fails if the labels repeat a key, or are too long. */
char *session_name_new(const char *const *labels, GError **error);

/* Whether weft chose the name, which is then that of only one recording. */
bool session_name_is_own(const char *name);

/* Returns the name without its labels, and sets *@labels to those. Both are valid UTF-8. */
char *session_name_split(const char *name, GStrv *labels);
