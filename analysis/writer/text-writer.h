/*
 * Writes text for a terminal. Lines are wrapped to the width and coloured if that is wanted, and
 * text from a traced program is made safe to show.
 */
#pragma once

#include <stdio.h>

#include "analysis/writer/format.h"

typedef struct {
	unsigned top; /* How many rows of each kind to list, or 0 for a screenful. */
	bool all_frames;
	bool wall_clock; /* Moments are written as times of day. */
	bool is_terminal;
	bool colour;
	long width;
	/* The options that chose the trace and its part, for commands to repeat. It may be NULL. */
	const char *const *input_words;
} TextOptions;

typedef struct TextWriter {
	FILE *stream;
	const TextOptions *options;
} TextWriter;

/* The column in which the names start in a table of ranked rows. */
#define TEXT_RANK_WIDTH 3

/* The width of the word or figure that comes before a stack. */
#define TEXT_ROLE_WIDTH 10

typedef enum {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_DIM,
	STYLE_ALARM,
	STYLE_COMMAND,
	STYLE_BAR
} TextStyle;

/* Any text from the traced program may be among the arguments. */
void text_print(const TextWriter *out, TextStyle style, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
void text_end_line(const TextWriter *out);

/* Returns a moment that is @ns into the trace, such as "1.250000 s" or "14:03:07.250000". */
char *text_format_time(const TextWriter *out, const Profile *profile, uint64_t ns);

/* Returns how many rows to list, which is @usual unless --top was given. */
static inline unsigned text_row_limit(const TextWriter *out, unsigned usual)
{
	return out->options->top ? out->options->top : usual;
}

/* Writes a line that counts the rows which were not listed, if there are any. */
void text_more_rows(const TextWriter *out, int indent, unsigned total, unsigned listed);

/* Does the same for details, lined up under the lines of text_stack(). */
void text_more_details(const TextWriter *out, unsigned total, unsigned listed);

/* Does the same in a list of percentages, where the @count others have @part of the @whole. */
void text_more_shares(const TextWriter *out, unsigned count, uint64_t part, uint64_t whole);

/* Writes a line of advice under a table. */
void text_hint(const TextWriter *out, const char *hint);

/* Writes fields that are separated by three spaces, and wraps between them if possible. */
void text_fields(const TextWriter *out, TextStyle first, TextStyle others, const char *text);

/* Ends a line that has reached @column with @text, shortened to the room that is left. */
void text_finish_line(const TextWriter *out, TextStyle style, long column, const char *text);

/*
 * Ends a line that has reached @column with @text, which goes on at @indent in further lines. If it
 * would take more than @lines lines in all, its middle is left out.
 */
void text_wrap(const TextWriter *out, TextStyle style, long column, long indent, int lines,
	       const char *text);

/* Writes an empty line and then the heading, which is wrapped as by text_fields(). */
void text_heading(const TextWriter *out, TextStyle style, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

/*
 * Writes a line like "97%  held by    f a.c:1 < main a.c:9   (remark)". @stack and @remark may be
 * NULL.
 */
void text_stack(const TextWriter *out, const char *share, const char *role, const Stack *stack,
		const char *remark);

typedef struct {
	const GArray *sizes; /* The bytes in each step of time, as uint64_t. It is not empty. */
	uint64_t from_ns;
	uint64_t step_ns;
	bool is_estimate;
} TextChart;

void text_chart(const TextWriter *out, const char *heading, const TextChart *chart);

/*
 * A table takes ownership of its cells, and shortens the names among them to fit the width. The
 * first column is aligned to the left. A column whose heading is NULL is left out. Printing a table
 * frees it.
 */
typedef struct TextTable TextTable;
TextTable *text_table_new(const TextWriter *out, const char *const *headings, size_t count);
void text_table_add(TextTable *table, char **cells, size_t count);
void text_table_print(TextTable *table);
