/* Writes a whole profile in one of its plain formats. The caller checks the stream for errors. */
#pragma once

#include "analysis/profile/subject.h"
#include "analysis/writer/text-writer.h"

/* Writes what to fix first, on one screen. */
void export_screen(const Profile *profile, const TextOptions *options, FILE *stream);

/* Writes one report for a person to read. If @report is NULL, it writes all findings and subjects.
 */
void export_text(const Profile *profile, const Report *report, const TextOptions *options,
		 FILE *stream);

/* Writes only what every report starts with, such as deadlocks. That may be nothing. */
void export_alarms(const Profile *profile, const TextOptions *options, FILE *stream);

/* Writes everything for a script, or the @top rows of each kind. docs/formats.md describes it. */
void export_json(const Profile *profile, unsigned top, const char *const *input_words,
		 FILE *stream);

/* Writes the lines that a flame graph is drawn from: "outer;...;inner VALUE". */
void export_folded(const Profile *profile, const Metric *metric, bool all_frames, FILE *stream);

/* What goes into pprof's format. */
typedef struct {
	const Metric *const
		*metrics; /* Each is a column. The first that is not 0 is the default. */
	size_t count;
	bool all_frames;
	/*
	 * A profile has merged the hosts' stacks, but each sample is labelled with its host. So if
	 * there are several, this is asked for the profile of each. It returns NULL if that fails.
	 */
	Profile *(*load_host)(const Profile *whole, const Host *host, void *data);
	void *data;
} PprofOptions;

void export_pprof(const Profile *profile, const PprofOptions *options, FILE *stream);

/* Writes the table of each host's totals, unless there is only one. */
void text_print_hosts(const TextWriter *out, const Profile *profile, const Report *report);

/* Lists the groups that the recordings form, for the user to choose from. */
void text_print_recordings(const TextWriter *out, const GPtrArray *recordings);
