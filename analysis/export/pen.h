/* Writes the text report's lines: wrapped to the width, in colour if wanted, and safe to show. */
#pragma once

#include "analysis/export/export.h"

typedef struct {
	FILE *stream;
	const TextStyle *style;
} Pen;

typedef enum {
	INK_PLAIN,
	INK_BOLD,
	INK_DIM,
	INK_ALARM
} Ink;

/* Any text from the traced program may be among the arguments. */
void pen_print(const Pen *pen, Ink ink, const char *format, ...) G_GNUC_PRINTF(3, 4);
void pen_end_line(const Pen *pen);

/* A line that counts the rows which a table left out, if any. */
void pen_more(const Pen *pen, unsigned total, unsigned listed);

/* After an empty line. */
void pen_heading(const Pen *pen, Ink ink, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* "  97%  held by    f a.c:1 < main a.c:9   (remark)". @stack and @remark may be NULL. */
void pen_stack(const Pen *pen, const char *share, const char *role, const Stack *stack,
	       const char *remark);

/* Takes the cells. The first column is on the left, and one without a heading is left out. */
typedef struct libscols_table PenTable;
PenTable *pen_table_new(const Pen *pen, const char *const *headings, size_t count);
void pen_table_add(PenTable *table, char **cells, size_t count);
void pen_table_print(PenTable *table);

/* With three significant digits. */
char *pen_duration(uint64_t ns);

/* The same in any unit: "1.20 ms", "33.7 MiB", "120,315". */
char *pen_amount(uint64_t value, Unit unit);

/* Appends "thread 12 worker", or "3 threads". */
void pen_threads(const ThreadSet *set, GString *text);

static inline const char *pen_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}
