#include "cli/top/view.h"

#include <limits.h>
#include <unistd.h>

#include "cli/top/terminal.h"

/* The summary takes the top row, and the list of keys the bottom row. */
#define FIXED_ROWS 2
#define ALARM_ROWS_FIRST 2
#define PRINTED_LINES_MAX 16
#define SHIFT_STEP 16
#define SHIFT_MAX 1024
#define SCROLL_MAX (UINT_MAX / 2)

/* The overview is the first page, and the program's output is the last. */
static const GPtrArray *page_names(void)
{
	static GPtrArray *names;

	if (!names) {
		names = g_ptr_array_new();
		g_ptr_array_add(names, "all");
		for (const Pane *pane = panes_list(); pane->write; pane++) {
			if (pane->page &&
			    !g_ptr_array_find_with_equal_func(names, pane->page, g_str_equal, NULL))
				g_ptr_array_add(names, (char *)pane->page);
		}
		g_ptr_array_add(names, "output");
	}
	return names;
}

static unsigned count_pages(const View *view)
{
	return page_names()->len - !view->capture;
}

static bool shows_output(const View *view)
{
	return view->page == page_names()->len - 1;
}

static bool shows_pane(const View *view, const Pane *pane)
{
	return view->page ? g_strcmp0(pane->page, page_names()->pdata[view->page]) == 0
			  : pane->kind != PANE_TEXT;
}

/* Returns 0 for a pane that is not on the current page. */
static unsigned count_lines(const View *view, size_t pane)
{
	return view->panes[pane] && shows_pane(view, &panes_list()[pane])
		       ? g_strv_length(view->panes[pane])
		       : 0;
}

void view_set_frame(View *view, const char *panes)
{
	g_auto(GStrv) texts = g_strsplit(panes, PANE_SEPARATOR, -1);

	for (size_t i = 0; panes_list()[i].write && texts[i]; i++) {
		g_strfreev(view->panes[i]);
		view->panes[i] =
			g_strsplit(g_strchomp(texts[i] + strspn(texts[i], "\n")), "\n", -1);
	}
}

static void select_page(View *view, unsigned page)
{
	view->page = page % count_pages(view);
	view->scroll = shows_output(view) ? SCROLL_MAX : 0;
	view->shift = 0;
}

static unsigned body_rows(void)
{
	unsigned rows;
	unsigned columns;

	terminal_get_size(&rows, &columns);
	return rows - MIN(rows, FIXED_ROWS);
}

static void add_lines(GPtrArray *screen, GStrv lines, unsigned from, unsigned count)
{
	for (unsigned i = from; i < from + count; i++)
		g_ptr_array_add(screen, lines[i]);
}

/*
 * Gives the panes one row each in turn, so that a short pane leaves its share to the others. Once
 * an alarm has ALARM_ROWS_FIRST rows, it gets all the rows that it needs.
 */
static void share_rows(const View *view, unsigned rows, unsigned *shares)
{
	for (bool assigned = true; assigned;) {
		assigned = false;
		for (size_t i = 0; i < PANES_MAX; i++) {
			unsigned wanted = count_lines(view, i) - shares[i];
			bool is_urgent =
				shares[i] >= ALARM_ROWS_FIRST && panes_list()[i].kind == PANE_ALARM;
			unsigned count = MIN(rows, is_urgent ? wanted : wanted > 0);

			shares[i] += count;
			rows -= count;
			assigned |= count > 0;
		}
	}
}

/* Each pane keeps its heading, and scrolls under it. Returns how far the longest can scroll. */
static unsigned lay_out_shared(const View *view, unsigned rows, GPtrArray *screen)
{
	unsigned shares[PANES_MAX] = { 0 };
	unsigned gaps = 0;
	unsigned max_scroll = 0;

	for (size_t i = 0; i < PANES_MAX; i++)
		gaps += count_lines(view, i) > 0;

	bool has_gaps = rows >= 4 * gaps;

	share_rows(view, has_gaps ? rows - gaps : rows, shares);
	for (size_t i = 0; i < PANES_MAX; i++) {
		GStrv lines = view->panes[i];
		unsigned hidden = count_lines(view, i) - shares[i];

		if (!shares[i])
			continue;
		if (has_gaps)
			g_ptr_array_add(screen, "");
		add_lines(screen, lines, 0, 1);
		add_lines(screen, lines, 1 + MIN(view->scroll, hidden), shares[i] - 1);
		max_scroll = MAX(max_scroll, hidden);
	}
	return max_scroll;
}

/* Puts the panes one after another, to scroll as one text. Returns how far that can scroll. */
static unsigned lay_out_continuous(const View *view, unsigned rows, GPtrArray *screen)
{
	g_autoptr(GPtrArray) all = g_ptr_array_new();

	if (shows_output(view) && view->output)
		add_lines(all, view->output, 0, g_strv_length(view->output));
	for (size_t i = 0; i < PANES_MAX; i++) {
		if (count_lines(view, i))
			g_ptr_array_add(all, "");
		add_lines(all, view->panes[i], 0, count_lines(view, i));
	}
	if (!all->len)
		g_ptr_array_add(all, "nothing so far");

	unsigned shown = MIN(rows, all->len);

	add_lines(screen, (GStrv)all->pdata, MIN(view->scroll, all->len - shown), shown);
	return all->len - shown;
}

static unsigned lay_out(const View *view, unsigned rows, GPtrArray *screen)
{
	bool scrolls_as_one = shows_output(view);

	for (const Pane *pane = panes_list(); pane->write; pane++)
		scrolls_as_one |= pane->kind == PANE_TEXT && shows_pane(view, pane);
	return (scrolls_as_one ? lay_out_continuous : lay_out_shared)(view, rows, screen);
}

/* The output page follows new lines for as long as it is scrolled to the end. */
static void scroll_by(View *view, long rows)
{
	g_autoptr(GPtrArray) unused = g_ptr_array_new();
	long max_scroll = lay_out(view, body_rows(), unused);
	long wanted = MIN(view->scroll, max_scroll) + rows;

	view->scroll = shows_output(view) && wanted >= max_scroll ? SCROLL_MAX
								  : CLAMP(wanted, 0, max_scroll);
}

void view_handle_key(View *view, int key)
{
	if (key >= '1' && key < '1' + (int)count_pages(view))
		select_page(view, key - '1');
	else if (key == '\t' || key == KEY_BACK_TAB)
		select_page(view, view->page + (key == '\t' ? 1 : count_pages(view) - 1));
	else if (key == ' ' || key == 'p')
		view->is_paused = !view->is_paused;
	else if (key == KEY_DOWN || key == 'j')
		scroll_by(view, 1);
	else if (key == KEY_UP || key == 'k')
		scroll_by(view, -1);
	else if (key == KEY_PAGE_DOWN || key == KEY_PAGE_UP)
		scroll_by(view, key == KEY_PAGE_UP ? -(long)body_rows() : body_rows());
	else if (key == KEY_HOME || key == 'g')
		view->scroll = view->shift = 0;
	else if (key == KEY_END || key == 'G')
		scroll_by(view, SCROLL_MAX);
	else if (key == KEY_RIGHT || key == 'l')
		view->shift = MIN(view->shift + SHIFT_STEP, SHIFT_MAX);
	else if (key == KEY_LEFT || key == 'h')
		view->shift -= MIN(view->shift, SHIFT_STEP);
}

static char *describe_keys(const View *view)
{
	GString *text = g_string_new(view->capture ? "q end program  " : "q quit  ");

	g_string_append(text, view->is_paused ? "p resume " : "p pause  ");
	for (unsigned page = 0; page < count_pages(view); page++) {
		const char *form = page != view->page ? " %u %s"
				   : view->colour     ? " \033[7m%u %s\033[0m"
						      : " [%u %s]";

		g_string_append_printf(text, form, page + 1, (char *)page_names()->pdata[page]);
	}
	return g_string_free(text, false);
}

void view_draw(View *view)
{
	g_autoptr(GPtrArray) screen = g_ptr_array_new();
	g_autofree char *keys = describe_keys(view);
	GStrv summary = view->panes[0];
	g_autofree char *title =
		g_strconcat(view->is_paused ? "PAUSED   " : "",
			    summary ? summary[0] : "waiting for the first figures", NULL);
	unsigned rows = body_rows();

	if (shows_output(view) && (!view->is_paused || !view->output)) {
		g_strfreev(view->output);
		view->output = output_capture_last_lines(view->capture);
	}
	g_ptr_array_add(screen, title);
	lay_out(view, rows, screen);
	while (screen->len <= rows)
		g_ptr_array_add(screen, "");
	g_ptr_array_add(screen, keys);
	terminal_draw(screen, view->shift);
}

bool view_print(const View *view)
{
	g_autoptr(GString) text = g_string_new(view->panes[0][0]);

	g_string_append_c(text, '\n');
	for (size_t i = 0; panes_list()[i].write; i++) {
		unsigned count = count_lines(view, i);

		if (panes_list()[i].kind == PANE_TABLE)
			count = MIN(count, PRINTED_LINES_MAX);
		for (unsigned line = 0; line < count; line++)
			g_string_append_printf(text, "%s\n", view->panes[i][line]);
	}
	g_string_append_c(text, '\n');
	return terminal_write(STDOUT_FILENO, text->str, text->len);
}

void view_clear(View *view)
{
	for (size_t i = 0; i < PANES_MAX; i++)
		g_strfreev(view->panes[i]);
	g_strfreev(view->output);
}
