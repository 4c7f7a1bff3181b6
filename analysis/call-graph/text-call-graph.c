/* Writes a call graph as a flat list, a tree, or the callers and callees of one function. */
#include "analysis/call-graph/call-graph.h"
#include "analysis/symbols/names/short-name.h"
#include "analysis/writer/text-writer.h"

#define FUNCTIONS_LISTED 15
#define NODES_LISTED 40
#define ROWS_LISTED_ALONE 100 /* When only the list or only the tree is asked for. */

/* The tree's indentation takes at most the line's width divided by this. */
#define INDENT_DIVISOR 5

char *call_printer_time(CallPrinter *printer, CallTime time)
{
	bool is_rough = call_time_is_mostly_overhead(time);

	printer->has_rough_times |= is_rough;
	return format_figure(time.ns, UNIT_NS, is_rough || printer->graph->is_sampled);
}

/* Formats the time of @calls calls, which lacks that of the untimed ones. */
static char *format_time(CallPrinter *printer, CallTime time, uint64_t calls,
			 uint64_t untimed_calls)
{
	if (!untimed_calls)
		return call_printer_time(printer, time);
	printer->has_untimed_calls = true;
	if (call_time_is_counted_only(time, calls, untimed_calls))
		return g_strdup(TEXT_UNTIMED);

	g_autofree char *measured = format_duration(time.ns);

	return g_strconcat(TEXT_AT_LEAST, measured, NULL);
}

static char *format_share(CallTime time, uint64_t calls, uint64_t untimed_calls, CallTime whole)
{
	return call_time_is_counted_only(time, calls, untimed_calls)
		       ? g_strdup("")
		       : format_percent(time.ns, whole.ns);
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

/* A column without a heading is left out. */
static const char *calls_heading(const CallPrinter *printer)
{
	return printer->graph->counts_calls ? "calls" : NULL;
}

static unsigned rows_wanted(const CallPrinter *printer, unsigned usual)
{
	bool alone = printer->graph->view.only_flat || printer->graph->view.only_tree;

	return text_row_limit(printer->out, alone ? ROWS_LISTED_ALONE : usual);
}

static void print_flat(CallPrinter *printer)
{
	static const char *const titles[] = { [CALLS_BY_SELF] = "BY SELF TIME",
					      [CALLS_BY_INCLUSIVE] = "BY INCLUSIVE TIME",
					      [CALLS_BY_COUNT] = "BY CALLS" };
	const char *headings[] = { titles[printer->graph->view.order],
				   "in",
				   calls_heading(printer),
				   "self",
				   "%",
				   "inclusive",
				   "%" };
	TextTable *table = text_table_new(printer->out, headings, G_N_ELEMENTS(headings));
	const CallTree *tree = printer->tree;
	unsigned listed = rows_wanted(printer, FUNCTIONS_LISTED);

	for (unsigned i = 0; i < MIN(tree->rows->len, listed); i++) {
		const CallRow *row = tree->rows->pdata[i];
		g_autofree char *rank = g_strdup_printf("%-2u ", i + 1);
		char *cells[] = {
			format_name(row->function, rank, row->is_recursive ? " (recursive)" : ""),
			format_line(row->function->frame),
			format_amount(row->calls, UNIT_COUNT),
			format_time(printer, row->self, row->calls, row->untimed_calls),
			format_share(row->self, row->calls, row->untimed_calls, tree->total),
			format_time(printer, row->total, row->calls, row->untimed_calls),
			format_share(row->total, row->calls, row->untimed_calls, tree->total),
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

void call_printer_tree(CallPrinter *printer, unsigned usual)
{
	const char *headings[] = { "TREE",      "called at", calls_heading(printer),
				   "inclusive", "%",         "self" };
	TextTable *table = text_table_new(printer->out, headings, G_N_ELEMENTS(headings));
	unsigned listed = rows_wanted(printer, usual);
	g_autoptr(GPtrArray) nodes = call_tree_largest(printer->tree, listed);

	for_each_item(const CallNode *, node, nodes) {
		g_autofree char *indent = indent_for(printer->out, node->depth);
		char *cells[] = {
			format_name(node->call.function, indent, inlined_suffix(&node->call)),
			format_line(node->call.site),
			format_amount(node->calls, UNIT_COUNT),
			format_time(printer, node->total, node->calls, node->untimed_calls),
			format_share(node->total, node->calls, node->untimed_calls,
				     printer->tree->total),
			format_time(printer, node->self, node->calls, node->untimed_calls),
		};

		text_table_add(table, cells, G_N_ELEMENTS(cells));
	}
	text_table_print(table);
	text_more_rows(printer->out, TEXT_RANK_WIDTH, printer->tree->nodes->len, listed);
}

static void print_pairs(CallPrinter *printer, const CallRow *row, bool of_callers)
{
	const GPtrArray *pairs = of_callers ? row->callers : row->callees;
	const char *headings[] = { of_callers ? "CALLERS" : "CALLEES", "called at",
				   calls_heading(printer), "inclusive", "%" };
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
				format_time(printer, line->total, line->calls, line->untimed_calls),
				format_share(line->total, line->calls, line->untimed_calls,
					     row->total),
			};

			text_table_add(table, cells, G_N_ELEMENTS(cells));
		}
	}
	text_table_print(table);
	text_more_rows(printer->out, TEXT_RANK_WIDTH, pairs->len, listed);
}

static void print_function(CallPrinter *printer, const CallRow *row)
{
	g_autofree char *name = short_name(row->function->label);
	g_autofree char *line = format_line(row->function->frame);
	g_autofree char *count = format_amount(row->calls, UNIT_COUNT);
	g_autofree char *calls = g_strdup_printf("   %s call%s", count, format_plural(row->calls));
	g_autofree char *total = format_time(printer, row->total, row->calls, row->untimed_calls);
	g_autofree char *self = format_time(printer, row->self, row->calls, row->untimed_calls);

	text_heading(printer->out, STYLE_BOLD, "%s   %s%s   inclusive %s   self %s", name, line,
		     printer->graph->counts_calls ? calls : "", total, self);
	print_pairs(printer, row, true);
	print_pairs(printer, row, false);
}

void call_printer_views(CallPrinter *printer)
{
	const CallsView *view = &printer->graph->view;

	for_each_item(const CallRow *, row, printer->tree->rows) {
		if (view->function && call_function_matches(row->function, view->function))
			print_function(printer, row);
	}
	if (view->only_flat || (!view->only_tree && !view->function))
		print_flat(printer);
	if (view->only_tree || (!view->only_flat && !view->function))
		call_printer_tree(printer, NODES_LISTED);
}
