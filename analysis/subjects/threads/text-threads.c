/* Writes the threads report: tables of where the time went, and then each pool's stacks. */
#include "analysis/subjects/threads/threads-state.h"
#include "analysis/writer/text-writer.h"

#define POOLS_IN_OVERVIEW 5
#define ROWS_LISTED 12
#define POOLS_WITH_STACKS 6
#define STACKS_SHOWN 6
#define WAKERS_SHOWN 2

/* A stack, waker or pool with a smaller share than this is listed only if --top asks for it. */
#define SHARE_MIN 0.01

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

/* A margin that the three digits of a figure would not show is not worth a mark. */
static uint64_t margin_of(Estimate time)
{
	return estimate_error(time) > time.value / 200 ? estimate_error(time) : 0;
}

static char *format_time(Estimate time)
{
	if (margin_of(time) <= time.value)
		return format_estimate(time.value, margin_of(time), UNIT_NS);

	g_autofree char *value = format_figure(time.value, UNIT_NS, true);
	g_autofree char *most = format_duration(time.value + margin_of(time));

	return g_strdup_printf("%s, at most %s", value, most);
}

static char *format_cell(Estimate time)
{
	return time.value ? format_figure(time.value, UNIT_NS, margin_of(time)) : g_strdup("-");
}

static TextTable *new_table(const TextWriter *out, const Profile *profile, const char *title)
{
	const ThreadsProfile *threads = threads_profile(profile);
	const char *headings[COLUMN_PARTS + PARTS] = {
		title, profile_processes(profile) > 1 ? "pid" : NULL,
		threads->split.lacks_cpu_samples ? "known" : "wall"
	};

	for (enum part part = 0; part < PARTS; part++) {
		if (part_of(&threads->split, part).value || part_is_unknown(&threads->split, part))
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
		GString *name = g_string_new(NULL);

		g_string_printf(name, "%-2u %s", i + 1, pool->name);
		if (pool->threads->len > 1)
			g_string_append_printf(name, " x%u", pool->threads->len);
		add_row(table, g_string_free(name, false), pool->process, &pool->split);
	}
	if (threads->pools->len > 1)
		add_row(table, g_strdup("   all"), NULL, &threads->split);
	text_table_print(table);
	text_more_rows(out, TEXT_RANK_WIDTH, threads->pools->len, listed);
}

char *stack_time_describe(const StackTime *row)
{
	const char *kind = wait_kind_of(row->kind)->name;

	if (row->state != STATE_BLOCKED)
		return g_strdup(thread_state_name(row->state));
	/* A lock with no variable is already called something like "mutex initialized in setup". */
	if (row->object && g_str_has_prefix(row->object->name, kind) &&
	    strchr(" :", row->object->name[strlen(kind)]))
		return g_strdup(row->object->name);
	return g_strjoin(" ", kind, row->object ? row->object->name : NULL, NULL);
}

static bool is_material(const TextWriter *out, uint64_t part, uint64_t whole)
{
	return part && (out->options->top || (double)part >= SHARE_MIN * (double)whole);
}

static void print_wakers(const TextWriter *out, const StackTime *row)
{
	for (unsigned i = 0; i < MIN(row->wakers->len, text_row_limit(out, WAKERS_SHOWN)); i++) {
		const WakerTime *waker = row->wakers->pdata[i];
		g_autofree char *share = format_percent(waker->ns, row->time.value);
		g_autoptr(GString) threads = g_string_new(NULL);

		if (!is_material(out, waker->ns, 5 * row->time.value))
			break;
		format_threads(&waker->threads, threads);

		g_autofree char *remark =
			waker->stack ? g_strdup_printf("(%s of it%s%s)", share,
						       threads->len ? ", " : "", threads->str)
				     : g_strdup_printf("%s   (%s of it)", threads->str, share);

		text_stack(out, "", wait_kind_has_holder(row->kind) ? "  held by" : "  woken by",
			   waker->stack, remark);
	}
}

static void print_stack(const TextWriter *out, const StackTime *row)
{
	static const char *const roles[STATES] = { [STATE_RUNNING] = "running",
						   [STATE_RUNNABLE] = "runnable",
						   [STATE_BLOCKED] = "blocked",
						   [STATE_UNEXPLAINED] = "unknown" };
	g_autofree char *share = format_percent(row->time.value, row->pool->split.wall.value);
	g_autofree char *time = format_time(row->time);
	g_autofree char *what = stack_time_describe(row);
	g_autofree char *waits = format_amount(row->waits, UNIT_COUNT);
	g_autoptr(GString) remark = g_string_new(NULL);

	g_string_printf(remark, "(%s", time);
	if (row->state == STATE_BLOCKED)
		g_string_append_printf(remark, ", %s", what);
	if (row->waits)
		g_string_append_printf(remark, ", %s wait%s", waits, format_plural(row->waits));
	if (row->is_on_path)
		g_string_append(remark, ", on the critical path");
	text_stack(out, share, row->is_idle ? "idle" : roles[row->state], row->stack,
		   g_string_append_c(remark, ')')->str);
	if (!row->is_idle)
		print_wakers(out, row);
}

static void print_kinds(const TextWriter *out, const TimeSplit *split)
{
	g_autoptr(GString) text = g_string_new(NULL);
	bool is_listed[LOCK_KINDS + 1] = { false };

	for (;;) {
		int most = -1;

		for (int kind = 0; kind <= LOCK_KINDS; kind++) {
			if (!is_listed[kind] &&
			    (most < 0 || split->kinds[kind].value > split->kinds[most].value))
				most = kind;
		}
		if (most < 0 || !is_material(out, split->kinds[most].value, split->wall.value / 10))
			break;

		g_autofree char *time = format_time(split->kinds[most]);

		g_string_append_printf(text, "%s%s %s",
				       text->len ? ", " : "blocked on: ", wait_kind_of(most)->name,
				       time);
		is_listed[most] = true;
	}
	if (text->len)
		text_hint(out, text->str);
}

static void print_pool(const TextWriter *out, const Profile *profile, const Pool *pool,
		       unsigned rank)
{
	uint64_t wall_ns = pool->split.wall.value, busy_ns = wall_ns - pool->split.idle.value;
	g_autofree char *wall = format_time(pool->split.wall);
	g_autoptr(GString) facts = g_string_new(NULL);
	unsigned shown[2] = { 0 }, hidden = 0;
	uint64_t hidden_ns = 0;

	if (pool->threads->len > 1)
		g_string_printf(facts, "%u threads", pool->threads->len);
	else
		g_string_printf(facts, "thread %d",
				((const ThreadTime *)pool->threads->pdata[0])->life->name.tid);
	if (profile_processes(profile) > 1)
		g_string_append_printf(facts, " of pid %s", pool->process->label);
	text_heading(out, STYLE_BOLD, "%-2u %s   %s   %s", rank, pool->name, facts->str, wall);
	print_kinds(out, &pool->split);
	for_each_item(const StackTime *, row, pool->stacks) {
		if (shown[row->is_idle] < text_row_limit(out, row->is_idle ? 1 : STACKS_SHOWN) &&
		    is_material(out, row->time.value, row->is_idle ? wall_ns : busy_ns)) {
			print_stack(out, row);
			shown[row->is_idle]++;
		} else {
			hidden++;
			hidden_ns += row->time.value;
		}
	}
	if (hidden)
		text_more_shares(out, hidden, hidden_ns, wall_ns);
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
	if (is_material(out, split->maybe_under_ns, split->wall.value))
		text_hint(out, text);
}

static void print_summary(const TextWriter *out, const Profile *profile)
{
	const ThreadsProfile *threads = threads_profile(profile);
	const TimeSplit *split = &threads->split;
	g_autofree char *wall = format_time(split->wall);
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
	bool brief = out->options->is_overview;
	unsigned listed = text_row_limit(out, brief ? POOLS_IN_OVERVIEW : ROWS_LISTED);

	if (brief && (!threads || !threads->has_all_waits))
		return;
	if (!threads || !threads->threads) {
		print_nothing(out, profile);
		return;
	}
	print_summary(out, profile);
	if (threads->processes->len > 1 && !brief)
		print_processes(out, profile, listed);
	print_pools(out, profile, listed);
	if (brief) {
		text_hint(out, "'weft report threads' has the stacks");
		return;
	}
	text_hint(out, "Rows are ranked by their time that is not idle.");
	if (!profile->under)
		text_hint(out, IDLE_RULE);
	for (unsigned i = 0; i < MIN(threads->pools->len, text_row_limit(out, POOLS_WITH_STACKS));
	     i++)
		print_pool(out, profile, threads->pools->pdata[i], i + 1);
}

const Report threads_report = {
	.name = "threads",
	.help = "Split each thread's time into running, runnable, blocked and idle.",
	.page_view = "flame/wall-time",
	.subject = &threads_subject,
	.honours_under = true,
	.write_text = write_text,
};
