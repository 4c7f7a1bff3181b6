/* Draws a size over time. */
#include <string.h>

#include "analysis/writer/text-writer.h"

#define CHART_ROWS 8
#define CHART_MARGIN 14

static uint64_t highest_in_column(const GArray *sizes, size_t column, size_t columns)
{
	size_t first = column * sizes->len / columns;
	uint64_t highest = 0;

	for (size_t i = first; i < MAX(first + 1, (column + 1) * sizes->len / columns); i++)
		highest = MAX(highest, g_array_index(sizes, uint64_t, i));
	return highest;
}

void text_chart(const TextWriter *out, const char *heading, const TextChart *chart)
{
	int columns = (int)MIN(out->options->width, 100) - CHART_MARGIN - 1;
	uint64_t top = highest_in_column(chart->sizes, 0, 1);
	g_autofree char *label = format_figure(top, UNIT_BYTES, chart->is_estimate);
	g_autofree char *from = format_duration(chart->from_ns);
	g_autofree char *to = format_duration(chart->from_ns + chart->sizes->len * chart->step_ns);

	text_heading(out, STYLE_BOLD, "%s", heading);
	for (int row = CHART_ROWS - 1; row >= 0; row--) {
		g_autoptr(GString) line = g_string_new(NULL);

		for (int column = 0; column < columns; column++) {
			double fill = (double)highest_in_column(chart->sizes, column, columns) /
					      (double)MAX(top, 1) * CHART_ROWS -
				      row;

			g_string_append_c(line, fill > 0.5 ? '#' : fill > 0 ? '.' : ' ');
		}
		text_print(out, STYLE_PLAIN, "%*s |%s", CHART_MARGIN - 2,
			   row == CHART_ROWS - 1 ? label
			   : row                 ? ""
						 : "0",
			   g_strchomp(line->str));
		text_end_line(out);
	}
	text_print(out, STYLE_PLAIN, "%*s%-*s%s", CHART_MARGIN, "", columns - (int)strlen(to), from,
		   to);
	text_end_line(out);
}
