/* Whatever the names, the figures and the width, text fits its line and columns stay aligned. */
#include "analysis/writer/text-writer.h"

#include <string.h>

#include "analysis/writer/plain-text.h"
#include "tests/unit/seeded.h"

#define COLUMNS_MAX 12
#define ROWS 4

static char *random_name(GRand *random)
{
	static const char *const pieces[] = { "a", "::", "é", "漢", "e\u0301", "\t", "\xff", "/" };
	GString *name = g_string_new("n");

	for (uint32_t left = seeded_below(random, 1U << seeded_below(random, 10)); left; left--)
		g_string_append(name, pieces[seeded_below(random, G_N_ELEMENTS(pieces))]);
	return g_string_free(name, false);
}

static char *random_figure(GRand *random)
{
	uint64_t value = seeded_number(random);

	return format_figure(value, seeded_below(random, UNIT_COUNT + 1), value % 2);
}

/* Returns the figures that it printed. */
static GPtrArray *print_table(const TextWriter *out, GRand *random)
{
	GPtrArray *figures = g_ptr_array_new_with_free_func(g_free);
	size_t count = 2 + seeded_below(random, COLUMNS_MAX - 1);
	uint32_t named_columns = 1 | seeded_below(random, 8);
	const char *headings[COLUMNS_MAX];

	for (size_t i = 0; i < count; i++)
		headings[i] = i > 1 && !seeded_below(random, 5) ? NULL : "heading";

	TextTable *table = text_table_new(out, headings, count);

	for (int row = 0; row < ROWS; row++) {
		char *cells[COLUMNS_MAX];

		for (size_t i = 0; i < count; i++) {
			bool is_name = named_columns >> i & 1;

			cells[i] = is_name ? random_name(random) : random_figure(random);
			if (!is_name && headings[i])
				g_ptr_array_add(figures, g_strdup(cells[i]));
		}
		text_table_add(table, cells, count);
	}
	text_table_print(table);
	return figures;
}

static void test_tables(void)
{
	g_autoptr(GRand) random = seeded_new();

	for (int round = 0; round < 1000; round++) {
		TextOptions style = { .width = 50 + seeded_below(random, 100) };
		g_autofree char *text = NULL;
		size_t size;
		TextWriter out = { open_memstream(&text, &size), &style };
		g_autoptr(GPtrArray) figures = print_table(&out, random);

		fclose(out.stream);

		g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
		long heading_width = 0;

		for (size_t i = 1; lines[i]; i++) {
			bool is_name_alone = lines[i + 1] && lines[i + 1][0] == ' ';

			g_assert_cmpint(plain_width(lines[i]), <=, style.width);
			if (!*lines[i - 1])
				heading_width = plain_width(lines[i]);
			else if (*lines[i] && !is_name_alone)
				g_assert_cmpint(plain_width(lines[i]), ==, heading_width);
		}
		for (unsigned i = 0; i < figures->len; i++)
			g_assert_nonnull(strstr(text, figures->pdata[i]));
	}
}

static void test_lines(void)
{
	g_autoptr(GRand) random = seeded_new();

	for (int round = 0; round < 1000; round++) {
		TextOptions style = { .width = 40 + seeded_below(random, 100) };
		g_autofree char *name = random_name(random);
		uint64_t value = seeded_number(random);
		g_autofree char *role = format_figure_within(
			value, seeded_below(random, UNIT_COUNT + 1), true, TEXT_ROLE_WIDTH);
		g_autofree char *text = NULL;
		size_t size;
		TextWriter out = { open_memstream(&text, &size), &style };

		text_heading(&out, STYLE_BOLD, "TITLE %s   and   %s", name, name);
		text_stack(&out, "100%", role, NULL, name);
		text_hint(&out, name);
		fclose(out.stream);

		g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

		g_assert_cmpuint(strlen(role), <=, TEXT_ROLE_WIDTH);
		for (size_t i = 0; lines[i]; i++)
			g_assert_cmpint(plain_width(lines[i]), <=, style.width);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/text-writer/tables-fit-and-keep-their-figures", test_tables);
	g_test_add_func("/text-writer/lines-fit", test_lines);
	return g_test_run();
}
