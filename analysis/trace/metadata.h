/* Checks the start of a trace's metadata, before libbabeltrace2 parses it. */
#pragma once

#include "analysis/error.h"

/*
 * libbabeltrace2 needs some 60 times the metadata's size. LTTng writes 1 KiB for each event class.
 */
#define METADATA_MIB_MAX 32

/*
 * Fails if the metadata is unreadable, too large, or in a version of CTF that this build cannot
 * read. Sets *@foreign if the trace is certainly not from LTTng-UST.
 */
bool metadata_check(const char *trace, bool *foreign, GError **error);

/* Returns a text from the trace's environment, such as its "hostname", or NULL. */
char *metadata_environment(const char *trace, const char *key);

/* The metadata is empty until LTTng first writes it, which may be only when the session stops. */
bool metadata_is_empty(const char *trace);

/* Whether the metadata of any trace under @folders, which is NULL-terminated, contains @text. */
bool metadata_mentions(const char *const *folders, const char *text);

/* Returns whether the streams have LTTng's own packet layout, which a converted trace may lack. */
bool metadata_is_from_lttng(const char *trace);
