/* Writes the calls report: a summary, and the call graph of all threads or of each. */
#include "analysis/subjects/calls/calls-profile.h"
#include "analysis/writer/text-writer.h"

#define THREADS_LISTED 16
#define LATENCIES_LISTED 8
#define LATENCIES_EXPLAINED 1

static void print_thread(CallPrinter *printer, const Profile *profile, const CallThread *thread)
{
	g_autoptr(CallTree) tree = call_tree_new(printer->graph, thread);
	g_autofree char *name = g_utf8_make_valid(thread->thread.name, -1);
	g_autofree char *process = g_strdup_printf(" of process %s", thread->process->label);
	g_autofree char *total = call_printer_time(printer, tree->total);
	g_autofree char *count = format_amount(tree->calls, UNIT_COUNT);

	text_heading(printer->out, STYLE_BOLD, "THREAD %d%s%s%s   %s   %s call%s",
		     thread->thread.tid, *name ? " " : "", name,
		     profile->processes->len > 1 ? process : "", total, count,
		     format_plural(tree->calls));
	printer->tree = tree;
	call_printer_views(printer);
	printer->tree = printer->graph->tree;
}

static unsigned count_threads(const CallGraph *graph)
{
	unsigned count = 0;

	for_each_item(const CallThread *, thread, graph->threads)
		count += thread->calls || thread->total_ns;
	return count;
}

static void print_threads(CallPrinter *printer, const Profile *profile)
{
	unsigned count = count_threads(printer->graph);
	unsigned listed = MAX(printer->out->options->top, THREADS_LISTED);

	for (unsigned i = 0; i < MIN(count, listed); i++)
		print_thread(printer, profile, printer->graph->threads->pdata[i]);
	if (count > listed)
		text_heading(printer->out, STYLE_DIM,
			     "and %u more threads (--top or --thread shows them)", count - listed);
}

static void print_summary(CallPrinter *printer)
{
	const CallTree *tree = printer->tree;
	g_autofree char *total = call_printer_time(printer, tree->total);
	g_autofree char *count = format_amount(tree->calls, UNIT_COUNT);
	g_autofree char *overhead = format_duration(tree->total.overhead_ns);
	g_autoptr(GString) rest = g_string_new(NULL);
	unsigned threads = count_threads(printer->graph);

	if (threads > 1)
		g_string_append_printf(rest, " in %u threads", threads);
	if (tree->total.overhead_ns)
		g_string_append_printf(rest, "   %s of hooks taken out", overhead);
	text_heading(printer->out, STYLE_BOLD, "CALLS   %s %s   %s call%s of %u function%s%s",
		     total, printer->graph->is_sampled ? "of CPU time" : "elapsed", count,
		     format_plural(tree->calls), tree->rows->len, format_plural(tree->rows->len),
		     rest->str);
}

/* The options that choose a layout leave this part out, except for --function. */
static void print_latencies(const TextWriter *out, const Profile *profile)
{
	const CallsView *view = &calls_profile(profile)->graph->view;
	g_autoptr(GPtrArray) latencies = calls_profile_latencies(calls_profile(profile));

	if (!latencies->len || view->per_thread || view->only_flat || view->only_tree)
		return;
	text_heading(out, STYLE_BOLD, "SINGLE CALLS   by how far the slowest exceeds the median");
	latency_print_table(out, "FUNCTION", latencies, text_row_limit(out, LATENCIES_LISTED));
	for (unsigned i = 0; i < MIN(latencies->len, text_row_limit(out, LATENCIES_EXPLAINED)); i++)
		latency_print_slowest(out, profile, latencies->pdata[i]);
	if (latencies->len > text_row_limit(out, LATENCIES_EXPLAINED))
		text_hint(out, "--function=NAME explains the slowest calls of another.");
}

static void write_text(const TextWriter *out, const Profile *profile)
{
	const CallsProfile *calls = calls_profile(profile);

	if (!calls) {
		text_heading(out, STYLE_PLAIN, "CALLS   not recorded: %s",
			     call_time_metric.how_to_record);
		return;
	}

	CallPrinter printer = { out, calls->graph, .tree = calls->graph->tree };

	if (!printer.tree->nodes->len) {
		text_heading(out, STYLE_PLAIN, "CALLS   none in this part of the trace");
		return;
	}
	print_summary(&printer);
	if (calls->graph->view.per_thread)
		print_threads(&printer, profile);
	else
		call_printer_views(&printer);
	if (printer.has_rough_times)
		text_hint(out, TEXT_ESTIMATE
			  " rough: the hooks took longer than the code that they timed");
	if (printer.has_untimed_calls)
		text_hint(out, TEXT_UNTIMED
			  ", " TEXT_AT_LEAST
			  " tiny calls were counted only, and their time is in their callers'");
	print_latencies(out, profile);
}

const Report calls_report = {
	.name = "calls",
	.help = "Count and time the functions built with -finstrument-functions.",
	.page_view = "flame/call-time",
	.subject = &calls_subject,
	.honours_under = true,
	.write_text = write_text,
};
