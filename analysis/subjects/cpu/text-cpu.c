/* Writes the CPU report: functions by self and by inclusive time, a tree, threads and backtraces.
 */
#include <string.h>

#include "analysis/profile/sort.h"
#include "analysis/subjects/cpu/cpu-profile.h"
#include "analysis/symbols/names/short-name.h"
#include "analysis/writer/text-writer.h"

#define FUNCTIONS_LISTED 12
#define FUNCTIONS_WITH_BACKTRACES 5
#define NODES_LISTED 20
#define THREADS_LISTED 8
#define BACKTRACES_SHOWN 3
#define FRAMES_SHOWN 24

static char *format_time(uint64_t sampled_ns)
{
	return format_figure(sampled_ns, UNIT_NS, true);
}

static void print_summary(const TextWriter *out, const CpuProfile *cpu)
{
	g_autofree char *total = format_time(cpu->ranked_ns);
	g_autofree char *samples = format_amount(cpu->ranked_samples, UNIT_COUNT);
	g_autofree char *period = format_duration(cpu->period_ns);

	if (cpu->ranked_samples)
		text_heading(out, STYLE_BOLD, "CPU   %s   %s sample%s, one due every %s", total,
			     samples, format_plural(cpu->ranked_samples), period);
	else
		text_heading(out, STYLE_PLAIN, "CPU   no samples: one is due every %s of CPU time",
			     period);
}

static char *abbreviate(const TextWriter *out, const char *name)
{
	return out->options->all_frames ? g_strdup(name) : short_name(name);
}

static char *format_title(const TextWriter *out, const CpuFunction *function, unsigned rank)
{
	g_autofree char *name = abbreviate(out, function->name);

	return g_strdup_printf("%-2u %s%s", rank, name, function->inlined ? " (inlined)" : "");
}

static char *format_location(const CpuFunction *function)
{
	const Frame *frame = function->frame;
	const char *path = frame->place.file ? frame->place.file : frame->module;

	return path && frame->place.function ? g_path_get_basename(path) : g_strdup("");
}

static void print_functions(const TextWriter *out, const CpuProfile *cpu, const char *title,
			    const GPtrArray *rows, unsigned count, unsigned listed)
{
	const char *headings[] = { title, "in", "self", "%", "inclusive", "%" };
	TextTable *table = text_table_new(out, headings, G_N_ELEMENTS(headings));

	for (unsigned i = 0; i < MIN(count, listed); i++) {
		const CpuFunction *function = rows->pdata[i];
		char *cells[] = {
			format_title(out, function, i + 1),
			format_location(function),
			function->self_ns ? format_time(function->self_ns) : g_strdup("-"),
			format_percent(function->self_ns, cpu->ranked_ns),
			format_time(function->inclusive_ns),
			format_percent(function->inclusive_ns, cpu->ranked_ns),
		};

		text_table_add(table, cells, G_N_ELEMENTS(cells));
	}
	text_table_print(table);
	text_more_rows(out, TEXT_RANK_WIDTH, count, listed);
}

static void print_threads(const TextWriter *out, const Profile *profile, unsigned listed)
{
	const CpuProfile *cpu = cpu_profile(profile);
	const char *headings[] = { "THREADS", profile->processes->len > 1 ? "pid" : NULL, "tid",
				   "time", "%" };
	TextTable *table = text_table_new(out, headings, G_N_ELEMENTS(headings));

	for (unsigned i = 0; i < MIN(cpu->threads->len, listed); i++) {
		const CpuThread *row = cpu->threads->pdata[i];
		g_autofree char *name = g_utf8_make_valid(row->thread.name, -1);
		char *cells[] = {
			g_strdup_printf("%-2u %s%s", i + 1, name,
					row->obstacle ? " (not sampled throughout)" : ""),
			g_strdup(row->process->label),
			g_strdup_printf("%d", row->thread.tid),
			format_time(row->cpu_ns),
			format_percent(row->cpu_ns, cpu->ranked_ns),
		};

		text_table_add(table, cells, G_N_ELEMENTS(cells));
	}
	text_table_print(table);
	text_more_rows(out, TEXT_RANK_WIDTH, cpu->threads->len, listed);
}

/* Skips an innermost frame with no line, or each of its instructions would be a backtrace. */
static size_t first_compared_frame(const Stack *stack)
{
	return stack->frames[0]->place.file ? 0 : 1;
}

static unsigned hash_backtrace(const void *pointer)
{
	const Stack *stack = pointer;
	unsigned hash = 0;

	for (size_t i = first_compared_frame(stack); i < stack->depth; i++)
		hash = hash * 31 + g_direct_hash(stack->frames[i]);
	return hash;
}

static gboolean backtraces_are_equal(const void *first, const void *second)
{
	const Stack *a = first;
	const Stack *b = second;
	size_t from = first_compared_frame(a);

	return a->depth == b->depth && from == first_compared_frame(b) &&
	       memcmp(a->frames + from, b->frames + from, (a->depth - from) * sizeof *a->frames) ==
		       0;
}

static GPtrArray *merge_backtraces(const CpuFunction *function)
{
	g_autoptr(GHashTable) known = g_hash_table_new(hash_backtrace, backtraces_are_equal);
	GPtrArray *merged = g_ptr_array_new_with_free_func((GDestroyNotify)cpu_stack_free);

	for_each_item(const CpuStack *, row, function->stacks)
		cpu_stack_merge(merged, known, row);
	sort_by_size(merged, CpuStack, cpu_ns);
	return merged;
}

/* The libraries' frames matter here, so only those that start a thread are left out. */
static void print_frames(const TextWriter *out, const char *percent, const CpuFunction *function,
			 const Stack *stack, const char *details)
{
	TextOptions style = *out->options;
	size_t depth = style.all_frames ? stack->depth : stack_own_depth(stack);
	size_t count = style.all_frames ? depth : MIN(depth, FRAMES_SHOWN);
	Stack *shown = g_malloc(sizeof *shown + count * sizeof *shown->frames);
	Frame *frames = g_new(Frame, count);
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

	shown->depth = count;
	shown->truncated = stack->truncated || count < depth;
	for (size_t i = 0; i < count; i++) {
		frames[i] = i < first_compared_frame(stack)
				    ? (Frame){ .place.function = function->name }
				    : *stack->frames[i];
		shown->frames[i] = &frames[i];
		if (!frames[i].place.function)
			continue;
		g_ptr_array_add(names, abbreviate(out, frames[i].place.function));
		frames[i].place.function = names->pdata[names->len - 1];
	}
	style.all_frames = true;
	text_stack(&(TextWriter){ out->stream, &style }, percent, "ran in", shown, details);
	g_free(frames);
	g_free(shown);
}

static void print_backtrace(const TextWriter *out, const CpuFunction *function, const CpuStack *row)
{
	g_autofree char *percent = format_percent(row->cpu_ns, function->self_ns);
	g_autofree char *duration = format_time(row->cpu_ns);
	g_autoptr(GString) details = g_string_new(NULL);

	g_string_printf(details, "(%s%s", duration, row->threads.count ? ", " : "");
	format_threads(&row->threads, details);
	print_frames(out, percent, function, row->stack, g_string_append_c(details, ')')->str);
}

static void print_backtraces(const TextWriter *out, const CpuFunction *function, unsigned rank)
{
	g_autoptr(GPtrArray) backtraces = merge_backtraces(function);
	g_autofree char *title = format_title(out, function, rank);
	g_autofree char *self = format_time(function->self_ns);
	unsigned shown = MIN(backtraces->len, text_row_limit(out, BACKTRACES_SHOWN));
	uint64_t rest_ns = function->self_ns;

	text_heading(out, STYLE_BOLD, "%s   %s", title, self);
	for (unsigned i = 0; i < shown; i++) {
		print_backtrace(out, function, backtraces->pdata[i]);
		rest_ns -= ((const CpuStack *)backtraces->pdata[i])->cpu_ns;
	}
	if (shown < backtraces->len)
		text_more_shares(out, backtraces->len - shown, rest_ns, function->self_ns);
}

static unsigned count_innermost(const CpuProfile *cpu)
{
	unsigned count = 0;

	while (count < cpu->by_self->len &&
	       ((const CpuFunction *)cpu->by_self->pdata[count])->self_ns)
		count++;
	return count;
}

static void write_text(const TextWriter *out, const Profile *profile)
{
	const CpuProfile *cpu = cpu_profile(profile);
	unsigned listed = text_row_limit(out, FUNCTIONS_LISTED);

	if (!cpu) {
		text_heading(out, STYLE_PLAIN, "CPU   not recorded: record with --cpu");
		return;
	}
	print_summary(out, cpu);
	if (!cpu->ranked_samples)
		return;

	if (cpu->has_view) {
		call_printer_views(&(CallPrinter){ out, cpu->graph, .tree = cpu->graph->tree });
		return;
	}

	unsigned innermost = count_innermost(cpu);

	print_functions(out, cpu, "BY SELF TIME", cpu->by_self, innermost, listed);
	print_functions(out, cpu, "BY INCLUSIVE TIME", cpu->by_inclusive, cpu->by_inclusive->len,
			listed);

	const CallGraph *graph = cpu_profile_graph(profile);

	call_printer_tree(&(CallPrinter){ out, graph, .tree = graph->tree }, NODES_LISTED);
	if (cpu->threads->len > 1 && !profile->under)
		print_threads(out, profile, text_row_limit(out, THREADS_LISTED));
	for (unsigned i = 0; i < MIN(innermost, text_row_limit(out, FUNCTIONS_WITH_BACKTRACES));
	     i++)
		print_backtraces(out, cpu->by_self->pdata[i], i + 1);
}

const Report cpu_report = {
	.name = "cpu",
	.help = "Show where the CPU time went, from samples.",
	.page_view = "flame/cpu",
	.subject = &cpu_subject,
	.honours_under = true,
	.write_text = write_text,
};
