/*
 * Keeps the output of weft report in the reading cache, so that the next report on a trace need not
 * read it again.
 *
 * Reading a trace takes far longer than writing a report from the profile. So the first report also
 * writes those that are likely to follow. An entry has reports by name. Its key covers weft itself,
 * the trace's files, the options that choose a part of the trace, and the style of the output. The
 * entry also lists the binaries and debug files, which are checked before it is used.
 */
#pragma once

#include "analysis/writer/text-writer.h"
#include "cli/options/input.h"

typedef struct ReportCache ReportCache;

/*
 * Call this after input_open(), and before the trace is read. Returns NULL if the cache is off, or
 * if the reports could differ from one time to the next, as while the trace is being written.
 */
ReportCache *report_cache_new(const Input *input, const TextOptions *style);
void report_cache_free(ReportCache *cache);

/* Prints the report called @name from the entry called @entry. Returns false if it is not there. */
bool report_cache_print(const ReportCache *cache, const char *entry, const char *name,
			FILE *stream);

/* Whether the profile was slow enough to read, and nothing went wrong that might not recur. */
bool report_cache_wants(const Profile *profile);

/* @reports maps names to their text, as GBytes. They were written from @profile. */
void report_cache_add(const ReportCache *cache, const char *entry, GHashTable *reports,
		      const Profile *profile);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ReportCache, report_cache_free)
