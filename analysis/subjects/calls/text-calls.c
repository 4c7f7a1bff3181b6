/* The section on calls: a flat list, a tree, or the callers and callees of one function. */
#include "analysis/subjects/calls/calls-profile.h"
#include "analysis/symbols/names/short-name.h"
#include "analysis/writer/text-writer.h"

#define FUNCTIONS_IN_OVERVIEW 5
#define FUNCTIONS_LISTED 15
#define NODES_LISTED 40
#define ROWS_LISTED_ALONE 100 /* When only the list or only the tree is asked for. */
#define THREADS_LISTED 16

/* The indentation of the tree takes at most this part of the line. */
#define INDENT_SHARE 5

typedef struct {
	const TextWriter *out;
	const CallsView *view;
	const CallTree *tree;
	bool is_sampled;
	bool has_marks; /* Of times that are rough because of the hooks. */
} Page;

static char *time_of(Page *page, CallTime time)
{
	bool is_rough = call_time_is_mostly_overhead(time);

	page->has_marks |= is_rough;
	return format_figure(time.ns, UNIT_NS, is_rough || page->is_sampled);
}

static char *name_of(const CallFunction *function, const char *before, const char *after)
{
	g_autofree char *name = short_name(function->label);

	return g_strconcat(before, name, after, NULL);
}

static char *line_of(const Frame *frame)
{
	const char *path = !frame ? NULL : frame->place.file ? frame->place.file : frame->module;
	g_autofree char *name = path ? g_path_get_basename(path) : g_strdup("");

	if (frame && frame->place.file && frame->place.line)
		return g_strdup_printf("%s:%u", name, frame->place.line);
	return g_steal_pointer(&name);
}

static const char *remark_on(const Call *call)
{
	return call->inlined ? " (inlined)" : "";
}

static unsigned rows_wanted(const Page *page, unsigned usual)
{
	bool alone = page->view->only_flat || page->view->only_tree;

	return text_row_limit(page->out, alone ? ROWS_LISTED_ALONE : usual);
}

static void print_flat(Page *page, unsigned listed)
{
	static const char *const titles[] = { [CALLS_BY_SELF] = "BY SELF TIME",
					      [CALLS_BY_INCLUSIVE] = "BY INCLUSIVE TIME",
					      [CALLS_BY_COUNT] = "BY CALLS" };
	const char *headings[] = {
		titles[page->view->order], "in", "calls", "self", "%", "inclusive", "%"
	};
	TextTable *table = text_table_new(page->out, headings, G_N_ELEMENTS(headings));
	const CallTree *tree = page->tree;

	for (unsigned i = 0; i < MIN(tree->rows->len, listed); i++) {
		const CallRow *row = tree->rows->pdata[i];
		g_autofree char *rank = g_strdup_printf("%-2u ", i + 1);
		char *cells[] = {
			name_of(row->function, rank, row->is_recursive ? " (recursive)" : ""),
			line_of(row->function->frame),
			format_amount(row->calls, UNIT_COUNT),
			time_of(page, row->self),
			format_percent(row->self.ns, tree->total.ns),
			time_of(page, row->total),
			format_percent(row->total.ns, tree->total.ns),
		};

		text_table_add(table, cells, G_N_ELEMENTS(cells));
	}
	text_table_print(table);
	text_more_rows(page->out, TEXT_RANK_WIDTH, tree->rows->len, listed);
}

static char *indent_for(const TextWriter *out, unsigned depth)
{
	int most = (int)out->options->width / INDENT_SHARE / 2;

	if (depth <= (unsigned)most)
		return g_strnfill(2 * (gsize)(depth - 1), ' ');
	return g_strdup_printf("%*s[%u] ", 2 * most, "", depth);
}

static void print_tree(Page *page, unsigned listed)
{
	static const char *const headings[] = { "TREE",      "called at", "calls",
						"inclusive", "%",         "self" };
	TextTable *table = text_table_new(page->out, headings, G_N_ELEMENTS(headings));
	g_autoptr(GPtrArray) nodes = call_tree_largest(page->tree, listed);

	for (unsigned i = 0; i < nodes->len; i++) {
		const CallNode *node = nodes->pdata[i];
		g_autofree char *indent = indent_for(page->out, node->depth);
		char *cells[] = {
			name_of(node->call.function, indent, remark_on(&node->call)),
			line_of(node->call.site),
			format_amount(node->calls, UNIT_COUNT),
			time_of(page, node->total),
			format_percent(node->total.ns, page->tree->total.ns),
			time_of(page, node->self),
		};

		text_table_add(table, cells, G_N_ELEMENTS(cells));
	}
	text_table_print(table);
	text_more_rows(page->out, TEXT_RANK_WIDTH, page->tree->nodes->len, listed);
}

static void print_pairs(Page *page, const CallRow *row, bool of_callers)
{
	const GPtrArray *pairs = of_callers ? row->callers : row->callees;
	const char *headings[] = { of_callers ? "CALLERS" : "CALLEES", "called at", "calls",
				   "inclusive", "%" };
	unsigned listed = rows_wanted(page, ROWS_LISTED_ALONE);

	if (!pairs->len) {
		text_heading(page->out, STYLE_PLAIN, "%s   none that were recorded", headings[0]);
		return;
	}

	TextTable *table = text_table_new(page->out, headings, G_N_ELEMENTS(headings));

	for (unsigned i = 0; i < MIN(pairs->len, listed); i++) {
		const CallPair *pair = pairs->pdata[i];

		for (unsigned j = 0; j < pair->lines->len; j++) {
			const CallLine *line = pair->lines->pdata[j];
			char *cells[] = {
				name_of(of_callers ? pair->caller : pair->callee, "",
					remark_on(&line->call)),
				line_of(line->call.site),
				format_amount(line->calls, UNIT_COUNT),
				time_of(page, line->total),
				format_percent(line->total.ns, row->total.ns),
			};

			text_table_add(table, cells, G_N_ELEMENTS(cells));
		}
	}
	text_table_print(table);
	text_more_rows(page->out, TEXT_RANK_WIDTH, pairs->len, listed);
}

static void print_function(Page *page, const CallRow *row)
{
	g_autofree char *name = short_name(row->function->label);
	g_autofree char *line = line_of(row->function->frame);
	g_autofree char *calls = format_amount(row->calls, UNIT_COUNT);
	g_autofree char *total = time_of(page, row->total);
	g_autofree char *self = time_of(page, row->self);

	text_heading(page->out, STYLE_BOLD, "%s   %s   %s call%s   inclusive %s   self %s", name,
		     line, calls, format_plural(row->calls), total, self);
	print_pairs(page, row, true);
	print_pairs(page, row, false);
}

static void print_views(Page *page)
{
	const CallsView *view = page->view;

	for (unsigned i = 0; view->function && i < page->tree->rows->len; i++) {
		const CallRow *row = page->tree->rows->pdata[i];

		if (call_function_matches(row->function, view->function))
			print_function(page, row);
	}
	if (view->only_flat || (!view->only_tree && !view->function))
		print_flat(page, rows_wanted(page, FUNCTIONS_LISTED));
	if (view->only_tree || (!view->only_flat && !view->function))
		print_tree(page, rows_wanted(page, NODES_LISTED));
}

static void print_thread(Page *page, const Profile *profile, const CallThread *thread)
{
	g_autoptr(CallTree) tree = call_tree_new(calls_profile(profile), thread);
	g_autofree char *name = g_utf8_make_valid(thread->thread.name, -1);
	g_autofree char *process = g_strdup_printf(" of process %s", thread->process->label);
	g_autofree char *total = time_of(page, tree->total);
	g_autofree char *count = format_amount(tree->calls, UNIT_COUNT);

	text_heading(page->out, STYLE_BOLD, "THREAD %d%s%s%s   %s   %s call%s", thread->thread.tid,
		     *name ? " " : "", name, profile->processes->len > 1 ? process : "", total,
		     count, format_plural(tree->calls));
	page->tree = tree;
	print_views(page);
	page->tree = calls_profile(profile)->tree;
}

static unsigned count_threads(const CallsProfile *calls)
{
	unsigned count = 0;

	for (unsigned i = 0; i < calls->threads->len; i++) {
		const CallThread *thread = calls->threads->pdata[i];

		count += thread->calls || thread->total_ns;
	}
	return count;
}

static void print_threads(Page *page, const Profile *profile)
{
	unsigned count = count_threads(calls_profile(profile));
	unsigned listed = MAX(page->out->options->top, THREADS_LISTED);

	for (unsigned i = 0; i < MIN(count, listed); i++)
		print_thread(page, profile, calls_profile(profile)->threads->pdata[i]);
	if (count > listed)
		text_heading(page->out, STYLE_DIM,
			     "and %u more threads (--top or --thread shows them)", count - listed);
}

static void print_summary(Page *page, const CallsProfile *calls)
{
	const CallTree *tree = calls->tree;
	g_autofree char *total = time_of(page, tree->total);
	g_autofree char *count = format_amount(tree->calls, UNIT_COUNT);
	g_autofree char *overhead = format_duration(tree->total.overhead_ns);
	g_autoptr(GString) rest = g_string_new(NULL);
	unsigned threads = count_threads(calls);

	if (threads > 1)
		g_string_append_printf(rest, " in %u threads", threads);
	if (tree->total.overhead_ns)
		g_string_append_printf(rest, "   %s of hooks taken out", overhead);
	text_heading(page->out, STYLE_BOLD, "CALLS   %s %s   %s call%s of %u function%s%s", total,
		     page->is_sampled ? "of CPU time" : "elapsed", count,
		     format_plural(tree->calls), tree->rows->len, format_plural(tree->rows->len),
		     rest->str);
}

static void write_text(const TextWriter *out, const Profile *profile)
{
	const CallsProfile *calls = calls_profile(profile);
	bool brief = out->options->is_overview;

	if (!calls && !brief)
		text_heading(out, STYLE_PLAIN, "CALLS   not recorded: %s",
			     call_time_metric.how_to_record);
	if (!calls)
		return;

	Page page = { out, &calls->view, calls->tree,
		      .is_sampled = calls->sources[CALLS_FROM_TICK] };

	if (!calls->tree->nodes->len) {
		text_heading(out, STYLE_PLAIN, "CALLS   none in this part of the trace");
		return;
	}
	print_summary(&page, calls);
	if (brief)
		print_flat(&page, rows_wanted(&page, FUNCTIONS_IN_OVERVIEW));
	else if (calls->view.per_thread)
		print_threads(&page, profile);
	else
		print_views(&page);
	if (page.has_marks)
		text_hint(out, TEXT_ESTIMATE
			  " rough: the hooks took longer than the code that they timed");
	if (brief)
		text_hint(out, "'weft report calls' has the tree");
}

const Report calls_report = {
	.name = "calls",
	.help = "Count and time the functions built with -finstrument-functions.",
	.page_view = "flame/call-time",
	.subject = &calls_subject,
	.write_text = write_text,
};
