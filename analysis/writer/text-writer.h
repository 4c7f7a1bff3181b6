/* Writes the text report's lines: wrapped to the width, in colour if wanted, and safe to show. */
#pragma once

#include "analysis/export/export.h"

typedef struct {
	FILE *stream;
	const TextStyle *style;
} Pen;

/* Where the names start in a table of ranked rows. */
#define PEN_RANK_WIDTH 3

/* The room for a word or a figure before a stack. */
#define PEN_ROLE_WIDTH 10

/* In every output, this goes before a figure that is an estimate. */
#define PEN_ESTIMATE "~"

typedef enum {
	INK_PLAIN,
	INK_BOLD,
	INK_DIM,
	INK_ALARM
} Ink;

/* Any text from the traced program may be among the arguments. */
void pen_print(const Pen *pen, Ink ink, const char *format, ...) G_GNUC_PRINTF(3, 4);
void pen_end_line(const Pen *pen);

/* How many rows to list: as many as --top asks for, or else @usual. */
static inline unsigned pen_top(const Pen *pen, unsigned usual)
{
	return pen->style->top ? pen->style->top : usual;
}

/* A line that counts the rows which --top would add, if there are any. */
void pen_more(const Pen *pen, int indent, unsigned total, unsigned listed);

/* The same under pen_stack()'s lines, for details. */
void pen_more_details(const Pen *pen, unsigned total, unsigned listed);

/* The same where shares are listed: the @count others have @part of the @whole. */
void pen_more_shares(const Pen *pen, unsigned count, uint64_t part, uint64_t whole);

/* A line of advice under a table. */
void pen_hint(const Pen *pen, const char *hint);

/* A line of fields that three spaces separate. It is wrapped, between fields if possible. */
void pen_fields(const Pen *pen, Ink first, Ink others, const char *text);

/* Ends a line that has reached @column with @text, shortened to the room that is left. */
void pen_last(const Pen *pen, Ink ink, long column, const char *text);

/* After an empty line, and wrapped as by pen_fields(). */
void pen_heading(const Pen *pen, Ink ink, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* "  97%  held by    f a.c:1 < main a.c:9   (remark)". @stack and @remark may be NULL. */
void pen_stack(const Pen *pen, const char *share, const char *role, const Stack *stack,
	       const char *remark);

/*
 * A table takes its cells, and shortens the names among them to fit the width. The first column is
 * on the left, and one without a heading is left out. Printing it frees it.
 */
typedef struct PenTable PenTable;
PenTable *pen_table_new(const Pen *pen, const char *const *headings, size_t count);
void pen_table_add(PenTable *table, char **cells, size_t count);
void pen_table_print(PenTable *table);

/* With three significant digits. */
char *pen_duration(uint64_t ns);

/* The same in any unit: "1.20 ms", "33.7 MiB", "120,315". */
char *pen_amount(uint64_t value, Unit unit);

/* The same, marked if it is an estimate: "~33.7 MiB". */
char *pen_figure(uint64_t value, Unit unit, bool is_estimate);

/* The same for a column of ten or more characters. What is longer is rounded, as in "12.3G". */
char *pen_figure_within(uint64_t value, Unit unit, bool is_estimate, size_t width);

/* "+-4%", or an amount where a percentage would make no sense. */
char *pen_margin(uint64_t value, uint64_t margin, Unit unit);

/* "~33.7 MiB +-4%". With no margin, it is exact and unmarked. */
char *pen_estimate(uint64_t value, uint64_t margin, Unit unit);

/* As in "97%". */
char *pen_share(uint64_t part, uint64_t whole);

/* Appends "thread 12 worker", or "3 threads". */
void pen_threads(const ThreadSet *set, GString *text);

static inline const char *pen_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}
