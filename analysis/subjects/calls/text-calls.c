/* Writes the calls report: a flat list, a tree, or the callers and callees of one function. */
#include "analysis/subjects/calls/calls-profile.h"
#include "analysis/symbols/names/short-name.h"
#include "analysis/writer/text-writer.h"

#define FUNCTIONS_IN_OVERVIEW 5
#define FUNCTIONS_LISTED 15
#define NODES_LISTED 40
#define ROWS_LISTED_ALONE 100 /* When only the list or only the tree is asked for. */
#define THREADS_LISTED 16

/* The tree's indentation takes at most the line's width divided by this. */
#define INDENT_DIVISOR 5

typedef struct {
	const TextWriter *out;
	const CallsView *view;
	const CallTree *tree;
	bool is_sampled;
	/* A time was marked as rough, so the hint that explains the mark is needed. */
	bool has_rough_times;
} Printer;

static char *format_time(Printer *printer, CallTime time)
{
	bool is_rough = call_time_is_mostly_overhead(time);

	printer->has_rough_times |= is_rough;
	return format_figure(time.ns, UNIT_NS, is_rough || printer->is_sampled);
}

static char *format_name(const CallFunction *function, const char *before, const char *after)
{
	g_autofree char *name = short_name(function->label);

	return g_strconcat(before, name, after, NULL);
}

static char *format_line(const Frame *frame)
{
	const char *path = !frame ? NULL : frame->place.file ? frame->place.file : frame->module;
	g_autofree char *name = path ? g_path_get_basename(path) : g_strdup("");

	if (frame && frame->place.file && frame->place.line)
		return g_strdup_printf("%s:%u", name, frame->place.line);
	return g_steal_pointer(&name);
}

static const char *inlined_suffix(const Call *call)
{
	return call->inlined ? " (inlined)" : "";
}

static unsigned rows_wanted(const Printer *printer, unsigned usual)
{
	bool alone = printer->view->only_flat || printer->view->only_tree;

	return text_row_limit(printer->out, alone ? ROWS_LISTED_ALONE : usual);
}

static void print_flat(Printer *printer, unsigned listed)
{
	static const char *const titles[] = { [CALLS_BY_SELF] = "BY SELF TIME",
					      [CALLS_BY_INCLUSIVE] = "BY INCLUSIVE TIME",
					      [CALLS_BY_COUNT] = "BY CALLS" };
	const char *headings[] = {
		titles[printer->view->order], "in", "calls", "self", "%", "inclusive", "%"
	};
	TextTable *table = text_table_new(printer->out, headings, G_N_ELEMENTS(headings));
	const CallTree *tree = printer->tree;

	for (unsigned i = 0; i < MIN(tree->rows->len, listed); i++) {
		const CallRow *row = tree->rows->pdata[i];
		g_autofree char *rank = g_strdup_printf("%-2u ", i + 1);
		char *cells[] = {
			format_name(row->function, rank, row->is_recursive ? " (recursive)" : ""),
			format_line(row->function->frame),
			format_amount(row->calls, UNIT_COUNT),
			format_time(printer, row->self),
			format_percent(row->self.ns, tree->total.ns),
			format_time(printer, row->total),
			format_percent(row->total.ns, tree->total.ns),
		};

		text_table_add(table, cells, G_N_ELEMENTS(cells));
	}
	text_table_print(table);
	text_more_rows(printer->out, TEXT_RANK_WIDTH, tree->rows->len, listed);
}

static char *indent_for(const TextWriter *out, unsigned depth)
{
	int most = (int)out->options->width / INDENT_DIVISOR / 2;

	if (depth <= (unsigned)most)
		return g_strnfill(2 * (gsize)(depth - 1), ' ');
	return g_strdup_printf("%*s[%u] ", 2 * most, "", depth);
}

static void print_tree(Printer *printer, unsigned listed)
{
	static const char *const headings[] = { "TREE",      "called at", "calls",
						"inclusive", "%",         "self" };
	TextTable *table = text_table_new(printer->out, headings, G_N_ELEMENTS(headings));
	g_autoptr(GPtrArray) nodes = call_tree_largest(printer->tree, listed);

	for_each_item(const CallNode *, node, nodes) {
		g_autofree char *indent = indent_for(printer->out, node->depth);
		char *cells[] = {
			format_name(node->call.function, indent, inlined_suffix(&node->call)),
			format_line(node->call.site),
			format_amount(node->calls, UNIT_COUNT),
			format_time(printer, node->total),
			format_percent(node->total.ns, printer->tree->total.ns),
			format_time(printer, node->self),
		};

		text_table_add(table, cells, G_N_ELEMENTS(cells));
	}
	text_table_print(table);
	text_more_rows(printer->out, TEXT_RANK_WIDTH, printer->tree->nodes->len, listed);
}

static void print_pairs(Printer *printer, const CallRow *row, bool of_callers)
{
	const GPtrArray *pairs = of_callers ? row->callers : row->callees;
	const char *headings[] = { of_callers ? "CALLERS" : "CALLEES", "called at", "calls",
				   "inclusive", "%" };
	unsigned listed = rows_wanted(printer, ROWS_LISTED_ALONE);

	if (!pairs->len) {
		text_heading(printer->out, STYLE_PLAIN, "%s   none that were recorded",
			     headings[0]);
		return;
	}

	TextTable *table = text_table_new(printer->out, headings, G_N_ELEMENTS(headings));

	for (unsigned i = 0; i < MIN(pairs->len, listed); i++) {
		const CallPair *pair = pairs->pdata[i];

		for_each_item(const CallLine *, line, pair->lines) {
			char *cells[] = {
				format_name(of_callers ? pair->caller : pair->callee, "",
					    inlined_suffix(&line->call)),
				format_line(line->call.site),
				format_amount(line->calls, UNIT_COUNT),
				format_time(printer, line->total),
				format_percent(line->total.ns, row->total.ns),
			};

			text_table_add(table, cells, G_N_ELEMENTS(cells));
		}
	}
	text_table_print(table);
	text_more_rows(printer->out, TEXT_RANK_WIDTH, pairs->len, listed);
}

static void print_function(Printer *printer, const CallRow *row)
{
	g_autofree char *name = short_name(row->function->label);
	g_autofree char *line = format_line(row->function->frame);
	g_autofree char *calls = format_amount(row->calls, UNIT_COUNT);
	g_autofree char *total = format_time(printer, row->total);
	g_autofree char *self = format_time(printer, row->self);

	text_heading(printer->out, STYLE_BOLD, "%s   %s   %s call%s   inclusive %s   self %s", name,
		     line, calls, format_plural(row->calls), total, self);
	print_pairs(printer, row, true);
	print_pairs(printer, row, false);
}

static void print_views(Printer *printer)
{
	const CallsView *view = printer->view;

	for_each_item(const CallRow *, row, printer->tree->rows) {
		if (view->function && call_function_matches(row->function, view->function))
			print_function(printer, row);
	}
	if (view->only_flat || (!view->only_tree && !view->function))
		print_flat(printer, rows_wanted(printer, FUNCTIONS_LISTED));
	if (view->only_tree || (!view->only_flat && !view->function))
		print_tree(printer, rows_wanted(printer, NODES_LISTED));
}

static void print_thread(Printer *printer, const Profile *profile, const CallThread *thread)
{
	g_autoptr(CallTree) tree = call_tree_new(calls_profile(profile), thread);
	g_autofree char *name = g_utf8_make_valid(thread->thread.name, -1);
	g_autofree char *process = g_strdup_printf(" of process %s", thread->process->label);
	g_autofree char *total = format_time(printer, tree->total);
	g_autofree char *count = format_amount(tree->calls, UNIT_COUNT);

	text_heading(printer->out, STYLE_BOLD, "THREAD %d%s%s%s   %s   %s call%s",
		     thread->thread.tid, *name ? " " : "", name,
		     profile->processes->len > 1 ? process : "", total, count,
		     format_plural(tree->calls));
	printer->tree = tree;
	print_views(printer);
	printer->tree = calls_profile(profile)->tree;
}

static unsigned count_threads(const CallsProfile *calls)
{
	unsigned count = 0;

	for_each_item(const CallThread *, thread, calls->threads)
		count += thread->calls || thread->total_ns;
	return count;
}

static void print_threads(Printer *printer, const Profile *profile)
{
	unsigned count = count_threads(calls_profile(profile));
	unsigned listed = MAX(printer->out->options->top, THREADS_LISTED);

	for (unsigned i = 0; i < MIN(count, listed); i++)
		print_thread(printer, profile, calls_profile(profile)->threads->pdata[i]);
	if (count > listed)
		text_heading(printer->out, STYLE_DIM,
			     "and %u more threads (--top or --thread shows them)", count - listed);
}

static void print_summary(Printer *printer, const CallsProfile *calls)
{
	const CallTree *tree = calls->tree;
	g_autofree char *total = format_time(printer, tree->total);
	g_autofree char *count = format_amount(tree->calls, UNIT_COUNT);
	g_autofree char *overhead = format_duration(tree->total.overhead_ns);
	g_autoptr(GString) rest = g_string_new(NULL);
	unsigned threads = count_threads(calls);

	if (threads > 1)
		g_string_append_printf(rest, " in %u threads", threads);
	if (tree->total.overhead_ns)
		g_string_append_printf(rest, "   %s of hooks taken out", overhead);
	text_heading(printer->out, STYLE_BOLD, "CALLS   %s %s   %s call%s of %u function%s%s",
		     total, printer->is_sampled ? "of CPU time" : "elapsed", count,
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

	Printer printer = { out, &calls->view, calls->tree,
			    .is_sampled = calls->sources[CALLS_FROM_TICK] };

	if (!calls->tree->nodes->len) {
		text_heading(out, STYLE_PLAIN, "CALLS   none in this part of the trace");
		return;
	}
	print_summary(&printer, calls);
	if (brief)
		print_flat(&printer, rows_wanted(&printer, FUNCTIONS_IN_OVERVIEW));
	else if (calls->view.per_thread)
		print_threads(&printer, profile);
	else
		print_views(&printer);
	if (printer.has_rough_times)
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
