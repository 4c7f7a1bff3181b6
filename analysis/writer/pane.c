#include "analysis/writer/pane.h"

#include "analysis/symbols/names/short-name.h"
#include "analysis/writer/plain-text.h"
#include "weft/clock.h"

#define FRAMES_SHOWN 6

char *pane_rate(uint64_t span_ns, uint64_t value, Unit unit, bool estimated)
{
	double rate = (double)value * NS_PER_S / (double)span_ns;

	if (unit == UNIT_COUNT && rate < 9.95)
		return g_strdup_printf("%s%.1f", estimated ? TEXT_ESTIMATE : "", rate);
	return format_figure_within((uint64_t)MIN(rate + 0.5, 0x1p63), unit, estimated,
				    PANE_CELL_WIDTH);
}

void pane_cells(const TextWriter *out, char *first, char *second)
{
	text_print(out, STYLE_PLAIN, "%12s %12s  ", first, second);
	g_free(first);
	g_free(second);
}

void pane_heading(const TextWriter *out, const char *first, const char *second, const char *title,
		  const char *remark)
{
	text_print(out, STYLE_BOLD, "%12s %12s  %s", first, second, title);
	if (remark)
		text_print(out, STYLE_PLAIN, "   %s", remark);
	text_end_line(out);
}

void pane_function(const TextWriter *out, const char *function)
{
	g_autofree char *name = short_name(function);

	text_finish_line(out, STYLE_PLAIN, PANE_NAME_COLUMN, name);
}

void pane_stack(const TextWriter *out, const Stack *stack, long column)
{
	g_autoptr(GString) text = g_string_new(NULL);
	size_t first = stack_first_own(stack);
	unsigned shown = 0;

	for (size_t i = first; i < stack_own_depth(stack) && shown < FRAMES_SHOWN; i++) {
		if (i > first && stack->frames[i]->is_system)
			continue;

		size_t fitting = text->len;

		g_string_append(text, shown++ ? " < " : "");
		frame_append_place(stack->frames[i], text);
		if (fitting && column + plain_width(text->str) > out->options->width) {
			g_string_truncate(text, fitting);
			break;
		}
	}
	text_finish_line(out, STYLE_PLAIN, column, text->str);
}
