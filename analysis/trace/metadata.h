/* What can be told of a trace from a glance at its metadata, before libbabeltrace2 parses it. */
#pragma once

#include "analysis/error.h"

/* libbabeltrace2 takes some 60 times as much memory. LTTng writes 1 KiB for each kind of event. */
#define METADATA_MIB_MAX 32

/*
 * Fails if it is unreadable, too large, or in a version of CTF that this build cannot read. Sets
 * *@foreign unless LTTng-UST may have written it.
 */
bool metadata_check(const char *trace, bool *foreign, GError **error);

/* It is empty until LTTng first writes it, which may be only when the session stops. */
bool metadata_is_empty(const char *trace);

/* Whether the files are as LTTng wrote them, and not as another tool has converted them. */
bool metadata_is_from_lttng(const char *trace);
