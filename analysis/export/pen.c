#include "analysis/export/pen.h"

#include <libsmartcols.h>
#include <string.h>

#include "analysis/export/plain.h"
#include "analysis/trace/folder.h"

#define STACK_COLUMN 19
#define FRAMES_SHOWN 16

static void write_text(const Pen *pen, Ink ink, const char *plain)
{
	static const char *const codes[] = {
		[INK_BOLD] = "1", [INK_DIM] = "2", [INK_ALARM] = "1;31"
	};

	if (pen->style->colour && ink != INK_PLAIN)
		fprintf(pen->stream, "\033[%sm%s\033[0m", codes[ink], plain);
	else
		fputs(plain, pen->stream);
}

G_GNUC_PRINTF(3, 0)
static void write_formatted(const Pen *pen, Ink ink, const char *format, va_list arguments)
{
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	g_autofree char *plain = plain_text(text);

	write_text(pen, ink, plain);
}

void pen_print(const Pen *pen, Ink ink, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_formatted(pen, ink, format, arguments);
	va_end(arguments);
}

void pen_end_line(const Pen *pen)
{
	fputc('\n', pen->stream);
}

void pen_more(const Pen *pen, int indent, unsigned total, unsigned listed)
{
	if (total <= listed)
		return;
	pen_print(pen, INK_DIM, "%*sand %u more (--top shows them)", indent, "", total - listed);
	pen_end_line(pen);
}

void pen_more_details(const Pen *pen, unsigned total, unsigned listed)
{
	g_autofree char *text = g_strdup_printf("and %u more", total - listed);

	if (total > listed)
		pen_stack(pen, "", "", NULL, text);
}

void pen_more_shares(const Pen *pen, unsigned count, uint64_t part, uint64_t whole)
{
	g_autofree char *share = pen_share(part, whole);

	pen_print(pen, INK_PLAIN, "  %4s  %u more", share, count);
	pen_end_line(pen);
}

void pen_hint(const Pen *pen, const char *hint)
{
	pen_print(pen, INK_DIM, "%*s%s", PEN_RANK_WIDTH, "", hint);
	pen_end_line(pen);
}

void pen_heading(const Pen *pen, Ink ink, const char *format, ...)
{
	va_list arguments;

	pen_end_line(pen);
	va_start(arguments, format);
	write_formatted(pen, ink, format, arguments);
	va_end(arguments);
	pen_end_line(pen);
}

/* Breaks the line between pieces, and goes on under the first. Returns the new column. */
static long flow(const Pen *pen, long column, const char *gap, Ink ink, const char *piece)
{
	g_autofree char *plain = plain_text(piece);
	long width = g_utf8_strlen(plain, -1);

	if (column > STACK_COLUMN && column + (long)strlen(gap) + width > pen->style->width)
		column = fprintf(pen->stream, "\n%*s", STACK_COLUMN, "") - 1;
	else if (column > STACK_COLUMN)
		column += fprintf(pen->stream, "%s", gap);
	write_text(pen, ink, plain);
	return column + width;
}

static long flow_frames(const Pen *pen, const Stack *stack)
{
	bool all = pen->style->all_frames;
	size_t first = all ? 0 : stack_first_own(stack);
	size_t depth = all ? stack->depth : stack_own_depth(stack);
	bool fold = !all && !stack->frames[first]->plumbing;
	long column = STACK_COLUMN;
	bool skipped = false;
	size_t shown = 0;
	size_t i = first;

	for (; i < depth && (all || shown < FRAMES_SHOWN); i++) {
		if (fold && stack->frames[i]->plumbing) {
			skipped = true;
			continue;
		}

		g_autoptr(GString) piece = g_string_new(skipped ? "< ... < " : shown ? "< " : "");

		frame_append_place(stack->frames[i], piece);
		column = flow(pen, column, " ", shown++ ? INK_PLAIN : INK_BOLD, piece->str);
		skipped = false;
	}
	return i < depth || stack->truncated ? flow(pen, column, " ", INK_PLAIN, "< ...") : column;
}

void pen_stack(const Pen *pen, const char *share, const char *role, const Stack *stack,
	       const char *remark)
{
	fprintf(pen->stream, "  %4s  %-11s", share, role);

	long column = stack ? flow_frames(pen, stack) : STACK_COLUMN;
	g_auto(GStrv) words = g_strsplit(remark ? remark : "", " ", -1);

	/* In one piece if a line has room for it. */
	if (remark && g_utf8_strlen(remark, -1) + STACK_COLUMN <= pen->style->width) {
		flow(pen, column, "   ", stack ? INK_DIM : INK_PLAIN, remark);
	} else {
		for (size_t i = 0; words[i]; i++)
			column = flow(pen, column, i ? " " : "   ", stack ? INK_DIM : INK_PLAIN,
				      words[i]);
	}
	pen_end_line(pen);
}

PenTable *pen_table_new(const Pen *pen, const char *const *headings, size_t count)
{
	PenTable *table = scols_new_table();

	scols_table_set_stream(table, pen->stream);
	scols_table_set_column_separator(table, "   ");
	scols_table_set_termforce(table, pen->style->is_terminal ? SCOLS_TERMFORCE_ALWAYS
								 : SCOLS_TERMFORCE_NEVER);
	scols_table_set_termwidth(table, pen->style->width);
	scols_table_enable_noencoding(table, true);
	scols_table_enable_colors(table, pen->style->colour);
	for (size_t i = 0; i < count; i++) {
		int flags = !headings[i] ? SCOLS_FL_HIDDEN : i ? SCOLS_FL_RIGHT : SCOLS_FL_TRUNC;
		struct libscols_column *column =
			scols_table_new_column(table, headings[i] ? headings[i] : "", 0, flags);

		scols_cell_set_color(scols_column_get_header(column), "bold");
	}
	pen_end_line(pen);
	return table;
}

void pen_table_add(PenTable *table, char **cells, size_t count)
{
	struct libscols_line *line = scols_table_new_line(table, NULL);

	for (size_t i = 0; i < count; i++) {
		scols_line_refer_data(line, i, plain_text(cells[i]));
		g_free(cells[i]);
	}
}

void pen_table_print(PenTable *table)
{
	scols_print_table(table);
	scols_unref_table(table);
}

char *pen_duration(uint64_t ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	double value = (double)ns;
	size_t unit = 0;

	for (; value >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
		value /= 1000;

	int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;

	return g_strdup_printf("%.*f %s", decimals, value, units[unit]);
}

static char *group_digits(uint64_t count)
{
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%" G_GUINT64_FORMAT, count);
	for (gssize at = (gssize)text->len - 3; at > 0; at -= 3)
		g_string_insert_c(text, at, ',');
	return g_string_free(text, false);
}

char *pen_amount(uint64_t value, Unit unit)
{
	if (unit == UNIT_BYTES)
		return folder_format_size(value);
	return unit == UNIT_NS ? pen_duration(value) : group_digits(value);
}

char *pen_share(uint64_t part, uint64_t whole)
{
	return g_strdup_printf("%.0f%%", whole ? 100.0 * (double)part / (double)whole : 0);
}

void pen_threads(const ThreadSet *set, GString *text)
{
	if (set->count > 1) {
		g_string_append_printf(text, "%s%u threads", set->overflowed ? "over " : "",
				       set->count);
	} else if (set->count == 1) {
		g_autofree char *name = g_utf8_make_valid(set->threads[0].name, -1);

		g_string_append_printf(text, "thread %d%s%s", set->threads[0].tid, *name ? " " : "",
				       name);
	}
}
