/* Writes the text report's lines: wrapped to the width, in colour if wanted, and safe to show. */
#pragma once

#include <stdio.h>

#include "analysis/profile/metric.h"

typedef struct {
	unsigned top; /* How many rows of each kind to list, or 0 for a screenful. */
	bool all_frames;
	bool is_overview; /* Every subject is shown, so each should be brief. */
	bool is_terminal;
	bool colour;
	long width;
} TextOptions;

typedef struct TextWriter {
	FILE *stream;
	const TextOptions *options;
} TextWriter;

/* Where the names start in a table of ranked rows. */
#define TEXT_RANK_WIDTH 3

/* The room for a word or a figure before a stack. */
#define TEXT_ROLE_WIDTH 10

/* In every output, this goes before a figure that is an estimate. */
#define TEXT_ESTIMATE "~"

typedef enum {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_DIM,
	STYLE_ALARM
} TextStyle;

/* Any text from the traced program may be among the arguments. */
void text_print(const TextWriter *out, TextStyle style, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
void text_end_line(const TextWriter *out);

/* How many rows to list: as many as --top asks for, or else @usual. */
static inline unsigned text_row_limit(const TextWriter *out, unsigned usual)
{
	return out->options->top ? out->options->top : usual;
}

/* A line that counts the rows which --top would add, if there are any. */
void text_more_rows(const TextWriter *out, int indent, unsigned total, unsigned listed);

/* The same under text_stack()'s lines, for details. */
void text_more_details(const TextWriter *out, unsigned total, unsigned listed);

/* The same where shares are listed: the @count others have @part of the @whole. */
void text_more_shares(const TextWriter *out, unsigned count, uint64_t part, uint64_t whole);

/* A line of advice under a table. */
void text_hint(const TextWriter *out, const char *hint);

/* A line of fields that three spaces separate. It is wrapped, between fields if possible. */
void text_fields(const TextWriter *out, TextStyle first, TextStyle others, const char *text);

/* Ends a line that has reached @column with @text, shortened to the room that is left. */
void text_finish_line(const TextWriter *out, TextStyle style, long column, const char *text);

/* After an empty line, and wrapped as by text_fields(). */
void text_heading(const TextWriter *out, TextStyle style, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

/* "  97%  held by    f a.c:1 < main a.c:9   (remark)". @stack and @remark may be NULL. */
void text_stack(const TextWriter *out, const char *share, const char *role, const Stack *stack,
		const char *remark);

/*
 * A table takes its cells, and shortens the names among them to fit the width. The first column is
 * on the left, and one without a heading is left out. Printing it frees it.
 */
typedef struct TextTable TextTable;
TextTable *text_table_new(const TextWriter *out, const char *const *headings, size_t count);
void text_table_add(TextTable *table, char **cells, size_t count);
void text_table_print(TextTable *table);

/* With three significant digits. */
char *format_duration(uint64_t ns);

/* The same in any unit: "1.20 ms", "33.7 MiB", "120,315". */
char *format_amount(uint64_t value, Unit unit);

/* The same, marked if it is an estimate: "~33.7 MiB". */
char *format_figure(uint64_t value, Unit unit, bool is_estimate);

/* The same for a column of ten or more characters. What is longer is rounded, as in "12.3G". */
char *format_figure_within(uint64_t value, Unit unit, bool is_estimate, size_t width);

/* "+-4%", or an amount where a percentage would make no sense. */
char *format_margin(uint64_t value, uint64_t margin, Unit unit);

/* "~33.7 MiB +-4%". With no margin, it is exact and unmarked. */
char *format_estimate(uint64_t value, uint64_t margin, Unit unit);

/* As in "97%". */
char *format_percent(uint64_t part, uint64_t whole);

/* Appends "thread 12 worker", or "3 threads". */
void format_threads(const ThreadSet *set, GString *text);

static inline const char *format_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}
