/*
 * Lays out tables so that they fit the width.
 *
 * The columns of names are narrowed first, starting with the widest. A row's own name that does not
 * fit then gets a line to itself, and other names are shortened. Figures are never cut: the columns
 * that still do not fit continue in a second table that repeats the names.
 */
#include <string.h>

#include "analysis/writer/plain-text.h"
#include "analysis/writer/text-writer.h"

#define GAP_WIDE 3
#define GAP_NARROW 2

/* No figure is longer than this, even with its mark, its commas and its margin. */
#define FIGURE_WIDTH_MAX 40

/* A name is never shortened below this. The first column also keeps a third of the line. */
#define NAME_WIDTH_MIN 16

struct column {
	GPtrArray *cells; /* The heading comes first. It is NULL if the column is left out. */
	long width;
	bool has_names;
};

struct TextTable {
	const TextWriter *out;
	size_t count;
	long gap;
	struct column columns[];
};

/* Takes ownership of @text, which must be plain text. */
static void add_cell(struct column *column, char *text)
{
	long width = plain_width(text);
	bool is_figure = width <= FIGURE_WIDTH_MAX && strchr("~+-<0123456789", text[0]);

	column->has_names |= column->cells->len && !is_figure;
	column->width = MAX(column->width, width);
	g_ptr_array_add(column->cells, text);
}

TextTable *text_table_new(const TextWriter *out, const char *const *headings, size_t count)
{
	TextTable *table = g_malloc0(sizeof *table + count * sizeof *table->columns);

	table->out = out;
	table->count = count;
	table->gap = GAP_WIDE;
	table->columns[0].has_names = true;
	for (size_t i = 0; i < count; i++) {
		if (!headings[i])
			continue;
		table->columns[i].cells = g_ptr_array_new_with_free_func(g_free);
		add_cell(&table->columns[i], plain_text(headings[i]));
	}
	return table;
}

void text_table_add(TextTable *table, char **cells, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (table->columns[i].cells)
			add_cell(&table->columns[i], plain_text(cells[i]));
		g_free(cells[i]);
	}
}

/* Returns the width that a column other than the first adds to the line. */
static long room_for(const TextTable *table, size_t index)
{
	const struct column *column = &table->columns[index];

	return column->cells ? table->gap + column->width : 0;
}

static long measure(const TextTable *table)
{
	long width = table->columns[0].width;

	for (size_t i = 1; i < table->count; i++)
		width += room_for(table, i);
	return width;
}

/* Returns the column of names that can be narrowed most, or NULL if none can. */
static struct column *find_widest(TextTable *table)
{
	struct column *widest = NULL;
	long most = 0;

	for (size_t i = 0; i < table->count; i++) {
		struct column *column = &table->columns[i];
		long least =
			i ? NAME_WIDTH_MIN : MAX(NAME_WIDTH_MIN, table->out->options->width / 3);

		if (column->has_names && column->width - least > most) {
			most = column->width - least;
			widest = column;
		}
	}
	return widest;
}

static void fit(TextTable *table)
{
	long width = table->out->options->width;
	struct column *widest;

	for (size_t i = 0; i < table->count; i++)
		table->columns[i].width = MIN(table->columns[i].width, width);
	if (measure(table) > width)
		table->gap = GAP_NARROW;
	while (measure(table) > width && (widest = find_widest(table)))
		widest->width--;
}

static void print_row(const TextTable *table, unsigned row, size_t from, size_t to)
{
	const char *name = table->columns[0].cells->pdata[row];
	bool has_own_line = plain_width(name) > table->columns[0].width;
	TextStyle style = row ? STYLE_PLAIN : STYLE_BOLD;
	g_autoptr(GString) line = g_string_new(NULL);

	if (has_own_line)
		text_finish_line(table->out, style, 0, name);
	for (size_t i = 0; i < to; i = i ? i + 1 : from) {
		const struct column *column = &table->columns[i];

		if (!column->cells)
			continue;

		g_autofree char *text = plain_fit(
			!i && has_own_line ? "" : column->cells->pdata[row], column->width);
		int padding = (int)(column->width - plain_width(text));

		if (i)
			g_string_append_printf(line, "%*s%s", (int)table->gap + padding, "", text);
		else
			g_string_append_printf(line, "%s%*s", text, padding, "");
	}
	text_print(table->out, style, "%s", g_strchomp(line->str));
	text_end_line(table->out);
}

/* Prints the first column and as many as fit, starting at @from. Returns the next one's index. */
static size_t print_part(const TextTable *table, size_t from)
{
	long width = table->columns[0].width;
	size_t to = from;

	while (to < table->count && (width == table->columns[0].width || !room_for(table, to) ||
				     width + room_for(table, to) <= table->out->options->width))
		width += room_for(table, to++);
	text_end_line(table->out);
	for (unsigned row = 0; row < table->columns[0].cells->len; row++)
		print_row(table, row, from, to);
	return to;
}

void text_table_print(TextTable *table)
{
	fit(table);
	for (size_t next = print_part(table, 1); next < table->count;)
		next = print_part(table, next);
	for (size_t i = 0; i < table->count; i++)
		g_clear_pointer(&table->columns[i].cells, g_ptr_array_unref);
	g_free(table);
}
