/* Writes the report of the critical path: its parts, its largest entries, and its locks. */
#include "analysis/profile/sort.h"
#include "analysis/subjects/path/path-profile.h"
#include "analysis/subjects/threads/threads-profile.h"
#include "analysis/writer/text-writer.h"

#define ENTRIES_LISTED 8
#define ENTRIES_OF_IDLE_MAIN 2
#define TOTALS_LISTED 5
#define DETAILS_LISTED 3

/* Without --top, a row is left out if it is less than the whole divided by this. */
#define IMMATERIAL_DIVISOR 100

/* The costs of an entry that read the same. */
typedef struct {
	char *text;
	const PathCost *largest;
	uint64_t ns;
} Detail;

static void free_detail(void *detail)
{
	g_free(((Detail *)detail)->text);
	g_free(detail);
}

static bool is_listed(const TextWriter *out, unsigned index, unsigned usual, uint64_t ns,
		      uint64_t whole_ns)
{
	return index < text_row_limit(out, usual) &&
	       (!index || out->options->top || ns >= whole_ns / IMMATERIAL_DIVISOR);
}

/* The parts are running, runnable, each group of waits, and unexplained. */
#define PARTS (STATES - 1 + WAIT_GROUPS)

static uint64_t part_of(const PathSplit *split, unsigned part, const char **name)
{
	if (part >= STATE_BLOCKED && part < STATE_BLOCKED + WAIT_GROUPS) {
		*name = wait_group_name(part - STATE_BLOCKED);
		return split->blocked_ns[part - STATE_BLOCKED];
	}

	ThreadState state = part < STATE_BLOCKED ? part : STATE_UNEXPLAINED;

	*name = thread_state_name(state);
	return split->state_ns[state];
}

static void add_split(TextTable *table, const char *title, const PathSplit *split)
{
	char *cells[1 + PARTS] = { g_strdup(title) };
	const char *name;

	for (unsigned part = 0; part < PARTS; part++) {
		uint64_t ns = part_of(split, part, &name);

		cells[1 + part] = ns ? format_duration(ns) : g_strdup("-");
	}
	text_table_add(table, cells, G_N_ELEMENTS(cells));
}

static void print_splits(const TextWriter *out, const Path *path)
{
	const char *headings[1 + PARTS] = { "TIME" };
	const char *name;

	for (unsigned part = 0; part < PARTS; part++) {
		if (part_of(&path->own, part, &name) || part_of(&path->parts, part, &name))
			headings[1 + part] = name;
	}

	TextTable *table = text_table_new(out, headings, G_N_ELEMENTS(headings));

	add_split(table, "its own", &path->own);
	if (path->links->len)
		add_split(table, "waits replaced", &path->parts);
	text_table_print(table);
}

static void print_summary(const TextWriter *out, const Path *path)
{
	g_autofree char *time = format_duration(path->elapsed_ns);
	g_autofree char *threads = g_strdup_printf(", summed over %u threads", path->thread_count);

	text_heading(out, STYLE_BOLD, "CRITICAL PATH of %s%s   %s%s",
		     path->scope == PATH_OF_FUNCTION  ? "the time under "
		     : path->scope == PATH_OF_THREADS ? "thread "
						      : "",
		     path->label, time, path->thread_count > 1 ? threads : "");
	print_splits(out, path);
}

typedef char *Describer(const TextWriter *out, const Path *path, const PathCost *cost);

static char *describe_chain(G_GNUC_UNUSED const TextWriter *out, const Path *path,
			    const PathCost *cost)
{
	return path_describe_chain(path, cost->step.link);
}

/* Stacks that differ only in the frames that are hidden are one line. */
static char *describe_stack(const TextWriter *out, G_GNUC_UNUSED const Path *path,
			    const PathCost *cost)
{
	const Stack *stack = cost->step.stack;
	GString *text = g_string_new(NULL);

	for (size_t i = out->options->all_frames ? 0 : stack_first_own(stack); i < stack->depth;
	     i++)
		g_string_append_printf(text, "%p", (const void *)stack->frames[i]);
	return g_string_free(text, false);
}

static GPtrArray *merge_details(const TextWriter *out, const Path *path, const PathEntry *entry,
				Describer *describe)
{
	g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
	GPtrArray *details = g_ptr_array_new_with_free_func(free_detail);

	for_each_item(const PathCost *, cost, entry->costs) {
		g_autofree char *text = describe(out, path, cost);
		Detail *detail = g_hash_table_lookup(known, text);

		if (!detail) {
			detail = g_new(Detail, 1);
			*detail = (Detail){ g_steal_pointer(&text), .largest = cost };
			g_hash_table_insert(known, detail->text, detail);
			g_ptr_array_add(details, detail);
		}
		detail->ns += cost->ns;
	}
	sort_by_size(details, Detail, ns);
	return details;
}

static void print_details(const TextWriter *out, const Path *path, const PathEntry *entry,
			  Describer *describe)
{
	g_autoptr(GPtrArray) details = merge_details(out, path, entry, describe);
	uint64_t rest_ns = entry->ns;
	unsigned shown = 0;

	for_each_item(const Detail *, detail, details) {
		const PathStep *step = &detail->largest->step;
		g_autofree char *share = format_percent(detail->ns, entry->ns);

		if (!is_listed(out, shown, DETAILS_LISTED, detail->ns, entry->ns))
			break;
		if (describe == describe_chain)
			text_stack(out, share, "through", NULL, detail->text);
		else if (step->stack != path->no_stack || details->len > 1)
			text_stack(out, share, step->flags & SLICE_NEXT_STACK ? "ended at" : "in",
				   step->stack, NULL);
		rest_ns -= detail->ns;
		shown++;
	}
	if (rest_ns >= entry->ns / IMMATERIAL_DIVISOR && shown < details->len)
		text_more_shares(out, details->len - shown, rest_ns, entry->ns);
}

static char *describe_entry(const PathEntry *entry)
{
	PathStep step = ((const PathCost *)entry->costs->pdata[0])->step;
	bool has_others = false;

	for_each_item(const PathCost *, cost, entry->costs)
		has_others |= step.object && cost->step.object != step.object;
	if (step.state == STATE_RUNNABLE)
		return g_strdup("runnable, but without a CPU");

	g_autofree char *first = path_describe_step(&step);
	GString *text = g_string_new(first);

	if (has_others)
		g_string_append(text, " and others");
	if (step.state == STATE_RUNNING && step.kind == LOCK_KINDS)
		path_append_function(&step, text);
	return g_string_free(text, false);
}

static void print_entry(const TextWriter *out, const Path *path, const PathEntry *entry,
			unsigned rank)
{
	const PathCost *largest = entry->costs->pdata[0];
	g_autofree char *title = describe_entry(entry);
	g_autofree char *time =
		format_figure(entry->ns, UNIT_NS, largest->step.flags & SLICE_SAMPLED);
	g_autofree char *share = format_percent(entry->ns, path->elapsed_ns);
	g_autoptr(GString) threads = g_string_new(NULL);

	format_threads(&entry->threads, threads);
	text_heading(out, STYLE_BOLD, "%-2u %s   %s   gain at most %s   %s", rank, title, share,
		     time, threads->str);
	/* Where a thread happened to be when it had no CPU says little. */
	if (largest->step.state != STATE_RUNNABLE)
		print_details(out, path, entry, describe_stack);
	if (path->links->len)
		print_details(out, path, entry, describe_chain);
}

/* Returns true if an entry is billed to the stack that ended it. */
static bool print_entries(const TextWriter *out, const Path *path, unsigned usual)
{
	uint64_t rest_ns = path->elapsed_ns;
	unsigned shown = 0;
	bool has_next_stack = false;

	for_each_item(const PathEntry *, entry, path->entries) {
		if (!is_listed(out, shown, usual, entry->ns, path->elapsed_ns))
			break;
		print_entry(out, path, entry, ++shown);
		has_next_stack |=
			((const PathCost *)entry->costs->pdata[0])->step.flags & SLICE_NEXT_STACK;
		rest_ns -= entry->ns;
	}

	g_autofree char *time = format_duration(rest_ns);

	if (shown < path->entries->len)
		text_heading(out, STYLE_DIM, "   and %u more, with %s in all (--top shows them)",
			     path->entries->len - shown, time);
	return has_next_stack;
}

/* Returns false if the row is not listed. @index counts from 0. */
static bool add_total(const TextWriter *out, TextTable *table, const Path *path, unsigned index,
		      const char *name, uint64_t ns)
{
	if (!is_listed(out, index, TOTALS_LISTED, ns, path->elapsed_ns))
		return false;

	char *cells[] = { g_strdup_printf("%-2u %s", index + 1, name), format_duration(ns),
			  format_percent(ns, path->elapsed_ns) };

	text_table_add(table, cells, G_N_ELEMENTS(cells));
	return true;
}

static void print_pools(const TextWriter *out, const Path *path)
{
	static const char *const headings[] = { "THREADS AND PROGRAMS ON THE PATH", "time", "%" };
	TextTable *table = text_table_new(out, headings, G_N_ELEMENTS(headings));
	unsigned shown = 0;

	for_each_item(const PathPool *, pool, path->pools)
		shown += add_total(out, table, path, shown, pool->name, pool->ns);
	text_table_print(table);
	text_more_rows(out, TEXT_RANK_WIDTH, path->pools->len, shown);
}

static void print_locks(const TextWriter *out, const Path *path)
{
	static const char *const headings[] = { "LOCKS ON THE PATH", "gain at most", "%" };
	TextTable *table = text_table_new(out, headings, G_N_ELEMENTS(headings));
	unsigned shown = 0;

	for_each_item(const PathLock *, lock, path->locks)
		shown += add_total(out, table, path, shown, lock->object->name, lock->ns);
	text_table_print(table);
	text_more_rows(out, TEXT_RANK_WIDTH, path->locks->len, shown);
}

static bool print_path(const TextWriter *out, const Path *path, unsigned entries)
{
	if (!path->elapsed_ns) {
		text_heading(out, STYLE_PLAIN,
			     "CRITICAL PATH of %s   no time in this part of the trace",
			     path->label);
		return false;
	}
	print_summary(out, path);

	bool has_next_stack = print_entries(out, path, entries);

	if (path->pools->len > 1)
		print_pools(out, path);
	if (path->locks->len)
		print_locks(out, path);
	return has_next_stack;
}

static void print_hints(const TextWriter *out, const Profile *profile, bool has_next_stack)
{
	uint64_t maybe_ns = threads_profile(profile)->split.maybe_under_ns;
	g_autofree char *time = format_duration(maybe_ns);
	g_autofree char *maybe = g_strdup_printf(
		"%s more may be under the function, but has no stack to tell by", time);

	text_end_line(out);
	text_hint(
		out,
		"A gain is an upper bound: another chain may be almost as long, and weft does not see order through plain atomics.");
	if (has_next_stack)
		text_hint(
			out,
			"\"ended at\": no CPU sample fell in that time, so it is billed to the stack that ended it.");
	if (maybe_ns)
		text_hint(out, maybe);
}

static void write_text(const TextWriter *out, const Profile *profile)
{
	const PathProfile *paths = path_profile(profile);

	if (!paths) {
		text_heading(out, STYLE_PLAIN, "CRITICAL PATH   not recorded: %s",
			     critical_time_metric.how_to_record);
		return;
	}

	bool has_next_stack =
		print_path(out, paths->path, paths->work ? ENTRIES_OF_IDLE_MAIN : ENTRIES_LISTED);

	if (paths->work) {
		text_heading(
			out, STYLE_PLAIN,
			"That says little about the work, so next is all the time in which threads are not idle.   "
			"--under=FUNCTION follows one kind of request.");
		has_next_stack |= print_path(out, paths->work, ENTRIES_LISTED);
	}
	print_hints(out, profile, has_next_stack);
}

const Report path_report = {
	.name = "path",
	.help = "Show what held the main thread up, by following each of its waits\n"
		"to the thread that caused it.",
	.page_view = "flame/critical-time",
	.subject = &path_subject,
	.honours_under = true,
	.write_text = write_text,
};
