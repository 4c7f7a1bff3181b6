/* Writes the threads report: tables of where the time went, and what is missing. */
#include "analysis/subjects/threads/text-pool.h"
#include "analysis/subjects/threads/threads-state.h"
#include "analysis/writer/plain-text.h"
#include "analysis/writer/text-writer.h"

#define ROWS_LISTED 12
#define POOLS_WITH_STACKS 6
#define POOL_NAME_WIDTH 24

/* The parts of a split, in the order in which they are shown. */
enum part {
	PART_RUNNING,
	PART_RUNNABLE,
	PART_GROUPS,
	PART_IDLE = PART_GROUPS + WAIT_GROUPS,
	PART_UNEXPLAINED,
	PARTS
};

/* A table has these columns before the parts. */
enum column {
	COLUMN_NAME,
	COLUMN_PID,
	COLUMN_WALL,
	COLUMN_PARTS
};

static const char *part_name(enum part part)
{
	static const char *const names[PARTS] = {
		[PART_RUNNING] = "running",
		[PART_RUNNABLE] = "runnable",
		[PART_IDLE] = "idle",
		[PART_UNEXPLAINED] = "unexplained",
	};

	return names[part] ?: wait_group_name((enum wait_group)(part - PART_GROUPS));
}

static Estimate part_of(const TimeSplit *split, enum part part)
{
	switch (part) {
	case PART_RUNNING:
		return split->states[STATE_RUNNING];
	case PART_RUNNABLE:
		return split->states[STATE_RUNNABLE];
	case PART_IDLE:
		return split->idle;
	case PART_UNEXPLAINED:
		return split->states[STATE_UNEXPLAINED];
	default:
		return time_split_group(split, (enum wait_group)(part - PART_GROUPS));
	}
}

static bool part_is_unknown(const TimeSplit *split, enum part part)
{
	return split->lacks_cpu_samples && part < PART_GROUPS;
}

static char *format_cell(Estimate time)
{
	return time.value ? format_figure(time.value, UNIT_NS, shown_margin(time)) : g_strdup("-");
}

/* A part gets no column if it would round to 0% in every pool. */
static bool has_column(const TextWriter *out, const ThreadsProfile *threads, enum part part)
{
	for_each_item(const Pool *, pool, threads->pools) {
		if (text_is_material(out, 2 * part_of(&pool->split, part).value,
				     pool->split.wall.value) ||
		    part_is_unknown(&pool->split, part) ||
		    (part == PART_RUNNING && part_of(&pool->split, part).value))
			return true;
	}
	return false;
}

static TextTable *new_table(const TextWriter *out, const Profile *profile, const char *title)
{
	const ThreadsProfile *threads = threads_profile(profile);
	const char *headings[COLUMN_PARTS + PARTS] = {
		title, profile_processes(profile) > 1 ? "pid" : NULL,
		threads->split.lacks_cpu_samples ? "known" : "wall"
	};

	for (enum part part = 0; part < PARTS; part++) {
		if (has_column(out, threads, part))
			headings[COLUMN_PARTS + part] = part_name(part);
	}
	return text_table_new(out, headings, G_N_ELEMENTS(headings));
}

/* Takes ownership of @name. */
static void add_row(TextTable *table, char *name, const Process *process, const TimeSplit *split)
{
	char *cells[COLUMN_PARTS + PARTS] = { name, g_strdup(process ? process->label : ""),
					      format_cell(split->wall) };

	for (enum part part = 0; part < PARTS; part++)
		cells[COLUMN_PARTS + part] = part_is_unknown(split, part)
						     ? g_strdup("unknown")
						     : format_cell(part_of(split, part));
	text_table_add(table, cells, G_N_ELEMENTS(cells));
}

static void print_processes(const TextWriter *out, const Profile *profile, unsigned listed)
{
	const GPtrArray *processes = threads_profile(profile)->processes;
	TextTable *table = new_table(out, profile, "PROCESSES");

	for (unsigned i = 0; i < MIN(processes->len, listed); i++) {
		const ProcessTime *row = processes->pdata[i];
		g_autofree char *path = process_program(row->process);
		g_autofree char *program = g_path_get_basename(path);

		add_row(table, g_strdup_printf("%-2u %s", i + 1, program), row->process,
			&row->split);
	}
	text_table_print(table);
	text_more_rows(out, TEXT_RANK_WIDTH, processes->len, listed);
}

static void print_pools(const TextWriter *out, const Profile *profile, unsigned listed)
{
	const ThreadsProfile *threads = threads_profile(profile);
	TextTable *table = new_table(out, profile, "POOLS");

	for (unsigned i = 0; i < MIN(threads->pools->len, listed); i++) {
		const Pool *pool = threads->pools->pdata[i];
		g_autofree char *title = pool_title(profile, pool);
		g_autofree char *plain = plain_text(title);
		g_autofree char *fitted = plain_fit(plain, POOL_NAME_WIDTH);
		GString *name = g_string_new(NULL);

		g_string_printf(name, "%-2u %s", i + 1, fitted);
		if (pool->threads->len > 1)
			g_string_append_printf(name, " x%u", pool->threads->len);
		add_row(table, g_string_free(name, false), pool->process, &pool->split);
	}
	if (threads->pools->len > 1)
		add_row(table, g_strdup("   all"), NULL, &threads->split);
	text_table_print(table);
	text_more_rows(out, TEXT_RANK_WIDTH, threads->pools->len, listed);
}

static void print_gap(const TextWriter *out, uint64_t ns, uint64_t wall_ns, const char *reason)
{
	g_autofree char *share = format_percent(ns, wall_ns);
	g_autofree char *time = format_duration(ns);
	g_autofree char *text = g_strdup_printf("%s (%s) is unexplained: %s", share, time, reason);

	if (ns)
		text_hint(out, text);
}

static void print_gaps(const TextWriter *out, const Profile *profile)
{
	const ThreadsProfile *threads = threads_profile(profile);
	const TimeSplit *split = &threads->split;
	g_autofree char *maybe = format_duration(split->maybe_under_ns);
	g_autofree char *text = g_strdup_printf(
		"Another %s of these threads' time has no stack that tells whether it lies under %s.",
		maybe, profile->selection.under ?: "");

	print_gap(out, threads->waits_off_ns, split->wall.value,
		  "the trace has only the waits of pthreads; record with --waits=on");
	for (enum look_obstacle obstacle = 1; obstacle <= LOOK_OBSTACLES; obstacle++)
		print_gap(out, threads->unexplained_ns[obstacle], split->wall.value,
			  threads_explain_obstacle(obstacle));
	if (split->lacks_cpu_samples)
		text_hint(out, "With no CPU samples, the time running under a function is unknown; "
			       "record with --cpu.");
	if (profile->under && threads->lacks_all_waits)
		text_hint(out, "The trace has only the waits of pthreads; record with --waits=on.");
	if (text_is_material(out, split->maybe_under_ns, split->wall.value))
		text_hint(out, text);
}

static void print_summary(const TextWriter *out, const Profile *profile)
{
	const ThreadsProfile *threads = threads_profile(profile);
	const TimeSplit *split = &threads->split;
	g_autofree char *wall = format_sampled_time(split->wall);
	g_autofree char *unexplained =
		format_percent(split->states[STATE_UNEXPLAINED].value, split->wall.value);
	const char *plural = format_plural(threads->threads);

	if (profile->under)
		text_heading(out, STYLE_BOLD, "THREADS   %s%s under %s   %u thread%s",
			     split->lacks_cpu_samples ? "at least " : "", wall,
			     profile->selection.under, threads->threads, plural);
	else
		text_heading(out, STYLE_BOLD, "THREADS   %s in %u thread%s   %s unexplained", wall,
			     threads->threads, plural, unexplained);
	print_gaps(out, profile);
}

static void print_nothing(const TextWriter *out, const Profile *profile)
{
	if (!threads_profile(profile))
		text_heading(out, STYLE_PLAIN, "THREADS   not recorded: record with --waits=on");
	else if (profile->under)
		text_heading(out, STYLE_PLAIN, "THREADS   no wait or sample lies under %s",
			     profile->selection.under);
	else
		text_heading(out, STYLE_PLAIN, "THREADS   none in this part of the trace");
	if (threads_profile(profile))
		print_gaps(out, profile);
}

static void write_text(const TextWriter *out, const Profile *profile)
{
	const ThreadsProfile *threads = threads_profile(profile);
	unsigned listed = text_row_limit(out, ROWS_LISTED);

	if (!threads || !threads->threads) {
		print_nothing(out, profile);
		return;
	}
	print_summary(out, profile);
	if (threads->processes->len > 1)
		print_processes(out, profile, listed);
	print_pools(out, profile, listed);
	text_hint(out, "Rows are ranked by their time that is not idle.");
	if (!profile->under)
		text_hint(out, IDLE_RULE);
	for (unsigned i = 0; i < MIN(threads->pools->len, text_row_limit(out, POOLS_WITH_STACKS));
	     i++)
		text_print_pool(out, profile, threads->pools->pdata[i], i + 1);
}

const Report threads_report = {
	.name = "threads",
	.help = "Split each thread's time into running, runnable, blocked and idle.",
	.page_view = "flame/wall-time",
	.subject = &threads_subject,
	.honours_under = true,
	.write_text = write_text,
};
