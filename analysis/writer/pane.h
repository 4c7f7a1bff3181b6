/*
 * Writes the rows of the tables in weft top. A row has two figures on the left and a name on the
 * right, so that it can be cut at any width.
 */
#pragma once

#include "analysis/writer/text-writer.h"

#define PANE_ROWS_MAX 100
#define PANE_CELL_WIDTH 12
#define PANE_NAME_COLUMN (2 * PANE_CELL_WIDTH + 3)

static inline double pane_percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* Returns a cell with the amount per second, given the @value over @span_ns. */
char *pane_rate(uint64_t span_ns, uint64_t value, Unit unit, bool estimated);

/* Writes the headings of the three columns, and then @remark unless it is NULL. */
void pane_heading(const TextWriter *out, const char *first, const char *second, const char *title,
		  const char *remark);

/* Starts a row with two cells, and frees them. */
void pane_cells(const TextWriter *out, char *first, char *second);

/* Each of these ends a row. A stack starts at @column, and loses the frames that do not fit. */
void pane_function(const TextWriter *out, const char *function);
void pane_stack(const TextWriter *out, const Stack *stack, long column);
