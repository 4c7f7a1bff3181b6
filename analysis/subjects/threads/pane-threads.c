/* The threads in weft top: what they are blocked on, and the whole report below the locks. */
#include "analysis/subjects/threads/text-pool.h"
#include "analysis/subjects/threads/threads-state.h"
#include "analysis/writer/pane.h"
#include "analysis/writer/plain-text.h"

/* A row that keeps fewer threads than this blocked on average is left out. */
#define THREADS_MIN 0.005

static double count_threads(uint64_t ns, uint64_t span_ns)
{
	return (double)ns / (double)span_ns;
}

static void print_row(const TextWriter *out, const StackTime *row, uint64_t span_ns)
{
	g_autofree char *what = stack_time_describe(row);
	g_autofree char *plain = plain_text(what);
	g_autofree char *name = plain_fit(plain, out->options->width / 4);

	pane_cells(out, pane_rate(span_ns, row->time.value, UNIT_NS, shown_margin(row->time)),
		   row->waits ? pane_rate(span_ns, row->waits, UNIT_COUNT, false) : g_strdup(""));
	text_print(out, STYLE_BOLD, "%s   ", name);
	pane_stack(out, row->stack, PANE_NAME_COLUMN + plain_width(name) + 3);
}

/* The waits for locks have a pane of their own, except with --under. */
static void print_blocked(const TextWriter *out, const Profile *profile, uint64_t span_ns)
{
	const ThreadsProfile *threads = threads_profile(profile);
	unsigned shown = 0;

	if (!threads || !threads->has_all_waits)
		return;

	const TimeSplit *split = &threads->split;
	g_autofree char *summary =
		g_strdup_printf("%.1f running, %.1f runnable, %.1f blocked, %.1f idle",
				count_threads(split->states[STATE_RUNNING].value, span_ns),
				count_threads(split->states[STATE_RUNNABLE].value, span_ns),
				count_threads(split->states[STATE_BLOCKED].value, span_ns),
				count_threads(split->idle.value, span_ns));

	pane_heading(out, "blocked/s", "waits/s", "THREADS", summary);
	for_each_item(const StackTime *, row, threads->stacks) {
		if (row->is_idle || count_threads(row->time.value, span_ns) < THREADS_MIN ||
		    shown == PANE_ROWS_MAX)
			break;
		if (row->state == STATE_BLOCKED &&
		    (profile->under || !wait_kind_has_holder(row->kind))) {
			print_row(out, row, span_ns);
			shown++;
		}
	}
}

static void print_report(const TextWriter *out, const Profile *profile,
			 G_GNUC_UNUSED uint64_t span_ns)
{
	threads_report.write_text(out, profile);
}

const Pane threads_panes[] = {
	{ PANE_TABLE, 70, NULL, print_blocked },
	{ PANE_TEXT, 70, "locks", print_report },
	{ 0 },
};
