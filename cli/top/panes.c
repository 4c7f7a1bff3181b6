#include "cli/top/panes.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/profile/sort.h"
#include "analysis/subjects/calls/calls-profile.h"
#include "analysis/subjects/cpu/cpu-profile.h"
#include "analysis/subjects/heap/heap-profile.h"
#include "analysis/subjects/locks/lock-output.h"
#include "analysis/subjects/locks/lock-profile.h"
#include "analysis/symbols/names/short-name.h"
#include "analysis/writer/plain-text.h"
#include "weft/clock.h"

#define ROWS_MAX 100
#define HOLDERS_SHOWN 2
#define HOLDER_SHARE_MIN 0.1
#define FRAMES_SHOWN 6
#define COMMAND_WIDTH 32
#define CELL_WIDTH 12
#define NAME_COLUMN (2 * CELL_WIDTH + 3)

static double share_of(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

static char *rate_of(const Window *window, uint64_t value, Unit unit, bool estimated)
{
	double rate = (double)value * NS_PER_S / (double)window->span_ns;

	if (unit == UNIT_COUNT && rate < 9.95)
		return g_strdup_printf("%s%.1f", estimated ? TEXT_ESTIMATE : "", rate);
	return format_figure_within((uint64_t)MIN(rate + 0.5, 0x1p63), unit, estimated, CELL_WIDTH);
}

static void print_line(const TextWriter *out, TextStyle style, const char *text)
{
	text_print(out, style, "%s", text);
	text_end_line(out);
}

/* Takes the cells. */
static void print_cells(const TextWriter *out, char *first, char *second)
{
	text_print(out, STYLE_PLAIN, "%12s %12s  ", first, second);
	g_free(first);
	g_free(second);
}

static void print_heading(const TextWriter *out, const char *first, const char *second,
			  const char *title)
{
	text_print(out, STYLE_BOLD, "%12s %12s  %s", first, second, title);
}

static void print_absent(const TextWriter *out, const char *title, const char *reason)
{
	print_heading(out, "", "", title);
	text_print(out, STYLE_PLAIN, "   %s", reason);
	text_end_line(out);
}

static void print_function(const TextWriter *out, const char *function)
{
	g_autofree char *name = short_name(function);

	text_finish_line(out, STYLE_PLAIN, NAME_COLUMN, name);
}

/* From @column on. The outer frames that do not fit are left out. */
static void print_stack(const TextWriter *out, const Stack *stack, long column)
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

/* It stands for them all, as a shell does for the commands that it runs. */
static const Process *find_longest_lived(const GPtrArray *processes)
{
	const Process *longest = processes->pdata[0];

	for (unsigned i = 1; i < processes->len; i++) {
		const Process *other = processes->pdata[i];

		if (other->ended_ns - other->began_ns >
		    longest->ended_ns - longest->began_ns + (int64_t)NS_PER_S)
			longest = other;
	}
	return longest;
}

static void print_summary(const TextWriter *out, const Window *window)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_local();
	g_autofree char *time = g_date_time_format(now, "%T");
	const Profile *profile = window->profile;

	text_print(out, STYLE_PLAIN, "%s   ", time);
	if (!profile) {
		print_line(out, STYLE_ALARM, "no events: the processes are stopped, or not traced");
		return;
	}

	const Process *first = find_longest_lived(profile->processes);
	g_autofree char *command = g_utf8_substring(
		first->command, 0, MIN(COMMAND_WIDTH, g_utf8_strlen(first->command, -1)));
	g_autofree char *span = format_duration(window->span_ns);

	text_print(out, STYLE_BOLD, "%s%s", command,
		   g_str_equal(command, first->command) ? "" : "...");
	text_print(out, STYLE_PLAIN, "   pid %d", first->pid);
	if (profile->processes->len > 1)
		text_print(out, STYLE_PLAIN, " and %u more", profile->processes->len - 1);
	text_print(out, STYLE_PLAIN, "   the last %s", span);
	text_end_line(out);
}

static void print_deadlocks(const TextWriter *out, const Window *window)
{
	text_print_deadlocks(out, window->profile);
}

/* The first is always shown, and so is the first thread, since that is where to look. */
static void print_holders(const TextWriter *out, const LockRow *lock)
{
	unsigned threads = 0;

	for (unsigned i = 0; i < lock->holders->len && threads < HOLDERS_SHOWN; i++) {
		const HolderRow *holder = lock->holders->pdata[i];
		bool is_thread = holder->kind == CAUSE_THREAD;
		double share = share_of(holder->blame_ns, lock->wait_ns);

		if (i > 0 && (!is_thread || (threads && share < 100 * HOLDER_SHARE_MIN)))
			continue;
		threads += is_thread;
		text_print(out, STYLE_PLAIN, "%27s%4.0f%% %s", "", share,
			   is_thread ? "held by " : "");
		print_stack(out, holder->stack,
			    NAME_COLUMN + (long)strlen(is_thread ? "100%  held by " : "100%  "));
	}
}

static void print_lock(const TextWriter *out, const Window *window, const LockRow *lock)
{
	g_autofree char *longest = format_duration(lock->longest_ns);
	g_autofree char *plain = plain_text(lock->name);
	g_autofree char *name = plain_fit(plain, out->options->width / 2);

	print_cells(out, rate_of(window, lock->wait_ns, UNIT_NS, false),
		    rate_of(window, lock->waits, UNIT_COUNT, false));
	text_print(out, STYLE_BOLD, "%s", name);
	text_print(out, STYLE_DIM, "   %s", wait_kind_of(lock->kind)->name);
	if (lock->count > 1)
		text_print(out, STYLE_DIM, ", %" PRIu64 " of them", lock->count);
	if (window->profile->processes->len > 1)
		text_print(out, STYLE_DIM, ", pid %d", lock->process->pid);
	text_print(out, STYLE_DIM, ", longest wait %s", longest);
	if (lock->unfinished)
		text_print(out, STYLE_PLAIN, "   %" PRIu64 " waiting now", lock->unfinished);
	text_end_line(out);
	print_holders(out, lock);
}

static bool has_waits(const GPtrArray *locks, unsigned index)
{
	return index < locks->len && ((const LockRow *)locks->pdata[index])->waits;
}

static void print_locks(const TextWriter *out, const Window *window)
{
	const Profile *profile = window->profile;

	if (!has_waits(lock_profile(profile)->locks, 0)) {
		print_absent(out, "LOCKS",
			     lock_profile(profile)->has_lock_events ? "no contention"
								    : "not recorded");
		return;
	}
	print_heading(out, "waited/s", "waits/s", "LOCKS");
	text_end_line(out);
	for (unsigned i = 0; i < ROWS_MAX && has_waits(lock_profile(profile)->locks, i); i++)
		print_lock(out, window, lock_profile(profile)->locks->pdata[i]);
}

static void print_allocations(const TextWriter *out, const Window *window, const Estimate *figures)
{
	Estimate bytes = figures[HEAP_BYTES];
	Estimate count = figures[HEAP_COUNT];

	print_cells(out, rate_of(window, bytes.value, UNIT_BYTES, bytes.variance > 0),
		    rate_of(window, count.value, UNIT_COUNT, count.variance > 0));
}

static void print_heap(const TextWriter *out, const Window *window)
{
	const HeapProfile *heap = heap_profile(window->profile);

	if (!heap || !heap->totals[HEAP_COUNT].value) {
		print_absent(out, "HEAP",
			     !heap            ? "not recorded"
			     : heap->interval ? "no allocation was sampled"
					      : "no allocations");
		return;
	}

	g_autoptr(GPtrArray) rows = heap_rank(heap, HEAP_COUNT);

	print_heading(out, "bytes/s", "allocs/s", "HEAP");
	text_end_line(out);
	if (rows->len > 1) {
		print_allocations(out, window, heap->totals);
		print_line(out, STYLE_DIM, "in all");
	}
	for (unsigned i = 0; i < MIN(rows->len, ROWS_MAX); i++) {
		const HeapRow *row = rows->pdata[i];

		print_allocations(out, window, row->figures);
		print_stack(out, row->stack, NAME_COLUMN);
	}
}

static char *load_of(const Window *window, uint64_t ns)
{
	return g_strdup_printf(TEXT_ESTIMATE "%.1f%%", share_of(ns, window->span_ns));
}

static void print_cpu(const TextWriter *out, const Window *window)
{
	const CpuProfile *cpu = cpu_profile(window->profile);

	if (!cpu && metric_coverage(window->profile, &call_count_metric))
		return;
	if (!cpu || !cpu->samples) {
		print_absent(out, "CPU", cpu ? "no samples" : "not sampled; that takes --cpu");
		return;
	}
	print_heading(out, "self", "inclusive", "CPU");
	text_print(out, STYLE_PLAIN, "   " TEXT_ESTIMATE "%.0f%% of one CPU in all",
		   share_of(cpu->cpu_ns, window->span_ns));
	text_end_line(out);
	for (unsigned i = 0; i < MIN(cpu->by_self->len, ROWS_MAX); i++) {
		const CpuFunction *function = cpu->by_self->pdata[i];

		if (!function->self_ns)
			break;
		print_cells(out, load_of(window, function->self_ns),
			    load_of(window, function->inclusive_ns));
		print_function(out, function->name);
	}
}

struct function {
	uint64_t self_ns;
	uint64_t calls;
	const char *name;
};

static struct function *function_of(GHashTable *functions, const Stack *stack)
{
	g_autoptr(GString) name = g_string_new(NULL);

	frame_append_name(stack->frames[0], name);

	struct function *function = g_hash_table_lookup(functions, name->str);

	if (!function) {
		function = g_new0(struct function, 1);
		function->name = g_strdup(name->str);
		g_hash_table_insert(functions, (char *)function->name, function);
	}
	return function;
}

static void add_time(const Stack *stack, Estimate ns, void *functions)
{
	function_of(functions, stack)->self_ns += ns.value;
}

static void add_calls(const Stack *stack, Estimate calls, void *functions)
{
	function_of(functions, stack)->calls += calls.value;
}

static void add_to_array(G_GNUC_UNUSED void *name, void *function, void *array)
{
	g_ptr_array_add(array, function);
}

static void print_calls(const TextWriter *out, const Window *window)
{
	const Profile *profile = window->profile;

	if (!metric_coverage(profile, &call_count_metric))
		return;

	g_autoptr(GHashTable) by_name =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_autoptr(GPtrArray) functions = g_ptr_array_new();

	metric_visit(profile, &call_time_metric, add_time, by_name);
	metric_visit(profile, &call_count_metric, add_calls, by_name);
	g_hash_table_foreach(by_name, add_to_array, functions);
	sort_by_size(functions, struct function, calls);
	sort_by_size(functions, struct function, self_ns);
	print_heading(out, "self time/s", "calls/s", "CALLS");
	text_end_line(out);
	for (unsigned i = 0; i < MIN(functions->len, ROWS_MAX); i++) {
		const struct function *function = functions->pdata[i];

		print_cells(
			out,
			rate_of(window, function->self_ns, UNIT_NS,
				metric_coverage(profile, &call_time_metric) == COVERAGE_SAMPLED),
			rate_of(window, function->calls, UNIT_COUNT, false));
		print_function(out, function->name);
	}
}

static void print_losses(const TextWriter *out, const Window *window)
{
	for (unsigned i = 0; i < window->profile->notes->len; i++) {
		const Note *note = window->profile->notes->pdata[i];

		if (!note_is_gap(note))
			continue;
		text_print(out, STYLE_ALARM, "INCOMPLETE  ");
		print_line(out, STYLE_PLAIN, note->message);
	}
}

static void print_explained(const TextWriter *out, const Window *window)
{
	text_print_locks(out, window->profile);
	text_print_waits(out, window->profile);
}

static void print_notes(const TextWriter *out, const Window *window)
{
	/* These are true of any window. */
	static const char *const obvious[] = { "began-late", "still-running", "unfinished-waits",
					       "heap-unknown-frees", NULL };

	for (unsigned i = 0; i < window->profile->notes->len; i++) {
		const Note *note = window->profile->notes->pdata[i];

		if (!g_strv_contains(obvious, note->code))
			text_stack(out, "-", note->is_loss ? "lost" : "", NULL, note->message);
	}
}

char *panes_format(const Window *window, const TextOptions *style)
{
	static void (*const printers[PANES])(const TextWriter *out, const Window *window) = {
		[PANE_SUMMARY] = print_summary, [PANE_DEADLOCKS] = print_deadlocks,
		[PANE_LOCKS] = print_locks,     [PANE_HEAP] = print_heap,
		[PANE_CPU] = print_cpu,         [PANE_CALLS] = print_calls,
		[PANE_LOSSES] = print_losses,   [PANE_HOLDERS] = print_explained,
		[PANE_NOTES] = print_notes,
	};
	char *text = NULL;
	size_t size;
	TextWriter out = { open_memstream(&text, &size), style };

	for (Pane pane = 0; pane < PANES; pane++) {
		fputs(pane ? PANE_SEPARATOR : "", out.stream);
		if (window->profile || pane == PANE_SUMMARY)
			printers[pane](&out, window);
	}
	fclose(out.stream);
	return text;
}
