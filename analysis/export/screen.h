/*
 * The screen is what a bare "weft report" prints. It has at most SCREEN_LINES lines of
 * SCREEN_COLUMNS columns, whatever the trace holds.
 */
#pragma once

#include "analysis/findings/findings.h"
#include "analysis/writer/text-writer.h"

#define SCREEN_LINES 45
#define SCREEN_COLUMNS 100

/* The column in which a finding's text starts. Its rank and amount come before it. */
#define FINDING_COLUMN 13

/* These are in screen.c. */

void screen_print(const TextWriter *out, const Profile *profile, const Findings *findings);

/* Prints the part between the summary and the notes, with no limit on its length. */
void screen_print_all_findings(const TextWriter *out, const Findings *findings);

/* These are in screen-finding.c. */

void screen_print_finding(const TextWriter *out, const Findings *findings, const Finding *finding,
			  unsigned rank);

/* Prints one line, or two if the remark does not fit. The line has reached @column already. */
void screen_print_evidence(const TextWriter *out, long column, const Evidence *evidence);

/* Prints a bar of at most @width cells, and returns how many it took. */
int screen_print_bar(const TextWriter *out, TextStyle style, double share, int width);

/* Prints a command that selects the same part of the same trace, on lines of its own. */
void screen_print_command(const TextWriter *out, int column, const Report *report,
			  const char *option);

/* This is in text.c. It prints the first line of every report. Only the screen passes @findings. */
void text_print_summary(const TextWriter *out, const Profile *profile, const Findings *findings);
