#include "analysis/compare/summary.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/profile/scope.h"
#include "analysis/subjects/locks/lock-profile.h"
#include "analysis/writer/folded.h"
#include "analysis/writer/plain-text.h"

static void free_cost(void *cost)
{
	g_array_unref(((StackCost *)cost)->parts);
	g_free(((StackCost *)cost)->owner);
	g_free(((StackCost *)cost)->by_run);
	g_free(cost);
}

static void free_lock(void *lock)
{
	g_free(((LockSummary *)lock)->name);
	g_free(((LockSummary *)lock)->callers);
	g_free(lock);
}

static void clear_metric(void *part)
{
	g_ptr_array_unref(((MetricSummary *)part)->gaps);
	g_hash_table_unref(((MetricSummary *)part)->stacks);
}

/* A summary shares most of its metrics with its pthread_only. */
static void free_metric(void *part)
{
	g_rc_box_release_full(part, clear_metric);
}

Summary *summary_new(const char *path)
{
	Summary *summary = g_new0(Summary, 1);

	summary->path = g_utf8_make_valid(path, -1);
	summary->runs = 1;
	summary->programs = g_hash_table_new(NULL, NULL);
	summary->locks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_lock);
	summary->metrics = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_metric);
	for_each_metric(metric, subjects_summarized_metrics()) {
		MetricSummary *part = g_rc_box_new0(MetricSummary);

		part->gaps = g_ptr_array_new_with_free_func(g_free);
		part->stacks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_cost);
		g_hash_table_insert(summary->metrics, (char *)metric->name, part);
	}
	return summary;
}

Summary *summary_add_pthread_part(Summary *summary)
{
	Summary *part = summary_new(summary->path);

	part->command = g_strdup(summary->command);
	part->under = g_strdup(summary->under);
	part->lost_binary = g_strdup(summary->lost_binary);
	part->duration_ns = summary->duration_ns;
	part->threads = summary->threads;
	part->runs = summary->runs;
	part->has_only_totals = summary->has_only_totals;
	for_each_key(char *, program, summary->programs)
		g_hash_table_add(part->programs, program);
	for_each_metric(metric, subjects_summarized_metrics()) {
		if (!metric->pthread_only)
			g_hash_table_insert(part->metrics, (char *)metric->name,
					    g_rc_box_acquire(summary_metric(summary, metric)));
	}
	return summary->pthread_only = part;
}

void summary_free(Summary *summary)
{
	g_clear_pointer(&summary->pthread_only, summary_free);
	g_clear_pointer(&summary->executables, g_hash_table_unref);
	g_free(summary->under);
	g_free(summary->not_found);
	g_hash_table_unref(summary->metrics);
	g_hash_table_unref(summary->programs);
	g_hash_table_unref(summary->locks);
	g_free(summary->path);
	g_free(summary->command);
	g_free(summary->selection);
	g_free(summary->lost_binary);
	g_free(summary);
}

void summary_add_stack(Summary *summary, const Metric *metric, const char *line, const char *owner,
		       StackPart part)
{
	GHashTable *stacks = summary_metric(summary, metric)->stacks;
	StackCost *cost = g_hash_table_lookup(stacks, line);

	if (!cost) {
		cost = g_new0(StackCost, 1);
		cost->parts = g_array_new(false, false, sizeof(StackPart));
		cost->owner = g_strdup(owner);
		g_hash_table_insert(stacks, g_strdup(line), cost);
	}
	if (part.program)
		g_hash_table_add(summary->programs, (char *)part.program);
	g_array_append_val(cost->parts, part);
	estimate_add(&cost->estimate, part.estimate);
	summary_metric(summary, metric)->accuracy.total += part.estimate.value;
}

void summary_set_runs(Summary *summary, const Metric *metric, const char *line, uint64_t *by_run)
{
	StackCost *cost = g_hash_table_lookup(summary_metric(summary, metric)->stacks, line);

	g_free(cost->by_run);
	cost->by_run = by_run;
}

void summary_add_executable(Summary *summary, const char *name, Summary *part)
{
	if (!summary->executables)
		summary->executables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							     (GDestroyNotify)summary_free);
	g_hash_table_insert(summary->executables, plain_text(name), part);
}

void summary_add_lock(Summary *summary, const LockSummary *added)
{
	g_autofree char *key =
		g_strjoin("\n", added->name, added->callers ?: "", added->program ?: "", NULL);
	LockSummary *lock = g_hash_table_lookup(summary->locks, key);

	if (lock) {
		lock->wait_ns += added->wait_ns;
		lock->waits += added->waits;
		return;
	}
	lock = g_memdup2(added, sizeof *added);
	lock->name = g_strdup(added->name);
	lock->callers = g_strdup(added->callers);
	g_hash_table_insert(summary->locks, g_steal_pointer(&key), lock);
}

/* Takes over @line. "{lambda@12}" becomes "{lambda}", and "libz.so+0x2f41" becomes "[libz.so]". */
static char *without_positions(char *line)
{
	static const char *const rules[][2] = {
		{ "@[0-9]+}", "}" },
		{ "(?<=^|;)([^;]*)\\+0x[0-9a-f]+(?=;|$)", "[\\1]" },
		{ "(?<=^|;)0x[0-9a-f]+(?=;|$)", "[anonymous]" },
	};
	static GRegex *patterns[G_N_ELEMENTS(rules)];

	for (size_t i = 0; i < G_N_ELEMENTS(rules) && (strchr(line, '@') || strstr(line, "0x"));
	     i++) {
		if (!patterns[i])
			patterns[i] = g_regex_new(rules[i][0], 0, 0, NULL);

		char *replaced = g_regex_replace(patterns[i], line, -1, 0, rules[i][1], 0, NULL);

		if (replaced) {
			g_free(line);
			line = replaced;
		}
	}
	return line;
}

char *summary_line(const Stack *stack)
{
	return without_positions(folded_line(stack));
}

/* The folder is left out, because two builds are often in different ones. */
const char *summary_program(const Stack *stack)
{
	for (size_t i = stack->depth; i-- > 0;) {
		const char *module = stack->frames[i]->module;
		const char *slash = module ? strrchr(module, '/') : NULL;

		if (slash && !g_str_has_suffix(slash, ".so") && !strstr(slash, ".so.")) {
			g_autofree char *name = plain_text(slash + 1);

			return g_intern_string(name);
		}
	}
	return NULL;
}

static char *name_of(const Frame *frame)
{
	Stack *alone = g_malloc0(sizeof *alone + sizeof(void *));

	alone->depth = 1;
	alone->frames[0] = frame;

	char *name = summary_line(alone);

	g_free(alone);
	return name;
}

struct visit {
	Summary *summary;
	const Metric *metric;
};

static void look_for_lost_names(Summary *summary, const Stack *stack)
{
	for (size_t i = 0; !summary->lost_binary && i < stack_own_depth(stack); i++) {
		const Frame *frame = stack->frames[i];

		if (!frame->place.function && frame->binary && !frame->is_system &&
		    frame->module[0] == '/' && binary_state(frame->binary) >= BINARY_MISSING)
			summary->lost_binary = g_strdup(frame->module);
	}
}

static void add_stack(const Stack *stack, Estimate estimate, void *data)
{
	const struct visit *visit = data;
	size_t own = visit->metric->stacks == STACKS_INSTRUMENTED ? 0 : stack_first_own(stack);
	g_autofree char *line = summary_line(stack);
	g_autofree char *owner = name_of(stack->frames[own]);

	look_for_lost_names(visit->summary, stack);
	summary_add_stack(visit->summary, visit->metric, line, owner,
			  (StackPart){ summary_program(stack), estimate });
}

/* Returns a name without what varies between runs: a line, an address or an array's index. */
static char *name_lock(const LockRow *lock)
{
	const char *kind = wait_kind_of(lock->kind)->name;

	if (lock->origin_site) {
		g_autofree char *function = name_of(lock->origin_site->frames[0]);

		return g_strdup_printf("%s %s in %s", kind, origin_kind_name(lock->origin_kind),
				       function);
	}
	if (strstr(lock->name, " at 0x"))
		return g_strdup_printf("unnamed %s", kind);

	GString *name = g_string_new(NULL);

	for (const char *at = lock->name; *at; at++) {
		size_t digits = *at == '[' ? strspn(at + 1, G_CSET_DIGITS) : 0;

		g_string_append_c(name, *at);
		if (digits && at[digits + 1] == ']') {
			g_string_append_c(name, '*');
			at += digits;
		}
	}
	return g_string_free(name, false);
}

/* The name in the report has only the callers that tell locks apart within one trace. */
static char *name_callers(const Stack *stack)
{
	GString *callers = g_string_new(NULL);
	unsigned count = 0;

	for (size_t i = stack_first_own(stack) + 1;
	     i < stack_own_depth(stack) && count < LOCK_CALLERS_MAX; i++) {
		if (stack->frames[i]->is_system)
			continue;

		g_autofree char *function = name_of(stack->frames[i]);

		g_string_append_printf(callers, "%s%s", count++ ? ";" : "", function);
	}
	return g_string_free(callers, false);
}

/* Returns the executable that all waiters ran in, or NULL. A shared lock may be in several. */
static const char *program_of(const LockRow *lock)
{
	const char *program = NULL;

	for (unsigned i = 0; !lock->shared && i < lock->waiters->len; i++) {
		const char *own = summary_program(((WaiterRow *)lock->waiters->pdata[i])->stack);

		if (program && own && own != program)
			return NULL;
		program = program ?: own;
	}
	return program;
}

static void add_lock(Summary *summary, const LockRow *lock, uint64_t wait_ns, uint64_t waits)
{
	g_autofree char *name = name_lock(lock);
	g_autofree char *callers = lock->origin_stack ? name_callers(lock->origin_stack) : NULL;

	summary_add_lock(summary,
			 &(LockSummary){ name, callers, program_of(lock),
					 lock->origin_kind == ORIGIN_INITIALIZED, wait_ns, waits });
}

char *summary_describe_selection(const Selection *selection)
{
	g_autoptr(GString) text = g_string_new(NULL);

	if (selection->host)
		g_string_append_printf(text, " --host=%s", selection->host);
	if (selection->pid)
		g_string_append_printf(text, " --pid=%d", selection->pid);
	if (selection->executable)
		g_string_append_printf(text, " --executable=%s", selection->executable);
	if (selection->thread)
		g_string_append_printf(text, " --thread=%s", selection->thread);
	if (selection->from_time)
		g_string_append_printf(text, " --from=%s", selection->from_time);
	else if (selection->from_ns)
		g_string_append_printf(text, " --from=%" PRIu64 "ns", selection->from_ns);
	if (selection->to_time)
		g_string_append_printf(text, " --to=%s", selection->to_time);
	else if (selection->to_ns && selection->from_time)
		g_string_append_printf(text, " --to=+%" PRIu64 "ns",
				       selection->to_unix_ns ? (uint64_t)(selection->to_unix_ns -
									  selection->from_unix_ns)
							     : selection->to_ns);
	else if (selection->to_ns)
		g_string_append_printf(text, " --to=%" PRIu64 "ns", selection->to_ns);
	return plain_text(text->str + (text->len > 0));
}

static void add_metric(Summary *summary, const Profile *profile, const Metric *metric)
{
	MetricSummary *part = summary_metric(summary, metric);

	metric_visit(profile, metric, add_stack, &(struct visit){ summary, metric });
	part->accuracy = metric_accuracy(profile, metric);
	if (part->accuracy.coverage == COVERAGE_NONE)
		return;
	part->doubt = uncertainty_of_sums(profile, metric);
	uncertainty_list_gaps(profile, metric, part->gaps);
	if (part->accuracy.why_too_high)
		g_ptr_array_add(part->gaps, g_strdup(part->accuracy.why_too_high));
}

static void add_pthread_part(Summary *summary, const Profile *profile)
{
	Summary *part = summary_add_pthread_part(summary);

	for_each_metric(metric, subjects_summarized_metrics()) {
		if (metric->pthread_only)
			add_metric(part, profile, metric->pthread_only);
	}
	for_each_item(const LockRow *, lock, lock_profile(profile)->locks) {
		if (lock->pthread_waits && !profile->under)
			add_lock(part, lock, lock->pthread_wait_ns, lock->pthread_waits);
	}
}

Summary *summary_of(const Profile *profile, const char *path)
{
	Summary *summary = summary_new(path);

	summary->command = g_strdup(((const Process *)profile->processes->pdata[0])->command);
	summary->selection = summary_describe_selection(&profile->selection);
	summary->under = profile->under ? plain_text(profile->under->function) : NULL;
	summary->not_found = profile->under ? g_strdup(profile->under->not_found) : NULL;
	summary->duration_ns = profile_duration_ns(profile);
	for_each_metric(metric, subjects_summarized_metrics())
		add_metric(summary, profile, metric);
	if (summary->under)
		summary_note_untimed(summary);
	for_each_item(const LockRow *, lock, lock_profile(profile)->locks) {
		if (lock->waits && !profile->under)
			add_lock(summary, lock, lock->wait_ns, lock->waits);
	}
	for_each_item(const Process *, process, profile->processes)
		summary->threads = MAX(summary->threads, process->threads);
	if (summary_metric(summary, &lock_wait_metric)->accuracy.has_all_waits)
		add_pthread_part(summary, profile);
	return summary;
}
