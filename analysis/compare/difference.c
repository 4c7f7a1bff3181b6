#include "analysis/compare/difference.h"

#include <string.h>

#include "analysis/compare/noise.h"

static void free_row(void *row)
{
	g_free(((ChangeRow *)row)->name);
	g_free(row);
}

static void free_metric(void *metric)
{
	g_ptr_array_unref(((MetricDifference *)metric)->functions);
	g_free(metric);
}

G_GNUC_PRINTF(2, 3)
static void add_note(Difference *difference, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *note = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	if (!g_ptr_array_find_with_equal_func(difference->notes, note, g_str_equal, NULL))
		g_ptr_array_add(difference->notes, g_steal_pointer(&note));
}

static bool check_figures(const Summary *const *sides, const Metric *metric, GError **error)
{
	for (enum side side = 0; side < SIDES; side++) {
		if (summary_metric(sides[side], metric)->accuracy.coverage == COVERAGE_NONE)
			return fail(error, "%s has no %s; %s", sides[side]->path, metric->name,
				    metric->how_to_record);
	}
	return !summary_metric(sides[BEFORE], metric)->accuracy.tick_ns ==
		       !summary_metric(sides[AFTER], metric)->accuracy.tick_ns ||
	       fail(error,
		    "%s is CPU time on one side and elapsed time on the other; record both with "
		    "the same --calls",
		    metric->name);
}

static bool check_names(const Summary *const *sides, GError **error)
{
	for (enum side side = 0; side < SIDES; side++) {
		if (sides[side]->nameless)
			return fail(error,
				    "%s has lost its names, for %s is gone or was rebuilt, so only "
				    "totals can be compared; put that file back, or next time run "
				    "'weft diff --save=FILE' before rebuilding",
				    sides[side]->path, sides[side]->nameless);
	}
	return true;
}

bool difference_check_stacks(const Summary *before, const Summary *after, const Metric *metric,
			     GError **error)
{
	const Summary *const sides[] = { before, after };

	return check_figures(sides, metric, error) && check_names(sides, error);
}

static void judge(const Difference *difference, const Metric *metric, Change *change)
{
	bool has_gaps = summary_metric(difference->sides[BEFORE], metric)->gaps->len ||
			summary_metric(difference->sides[AFTER], metric)->gaps->len;

	change->margin = noise_margin(difference->sides, metric, change);
	if (has_gaps || !check_figures(difference->sides, metric, NULL))
		change->kind = CHANGE_INCOMPARABLE;
	else if (change_size(change) == 0)
		change->kind = CHANGE_SAME;
	else if (change_size(change) <= change->margin)
		change->kind = CHANGE_NOISE;
	else if (change->sides[AFTER].value < change->sides[BEFORE].value)
		change->kind = CHANGE_BETTER;
	else
		change->kind = CHANGE_WORSE;
}

static unsigned hash_row(const void *row)
{
	return g_str_hash(((const ChangeRow *)row)->name);
}

static gboolean rows_are_equal(const void *first, const void *second)
{
	const ChangeRow *a = first;
	const ChangeRow *b = second;

	return a->program == b->program && g_str_equal(a->name, b->name);
}

/* Without @rows, one that is not known yet is NULL. */
static ChangeRow *get_row(GHashTable *known, GPtrArray *rows, const char *name, const char *program)
{
	ChangeRow wanted = { .name = (char *)name, .program = program };
	ChangeRow *row = g_hash_table_lookup(known, &wanted);

	if (!row && rows) {
		row = g_memdup2(&wanted, sizeof wanted);
		row->name = g_strdup(name);
		g_hash_table_add(known, row);
		g_ptr_array_add(rows, row);
	}
	return row;
}

static int compare_rows(const void *first, const void *second, void *by_inclusive)
{
	const ChangeRow *one = *(const ChangeRow *const *)first;
	const ChangeRow *other = *(const ChangeRow *const *)second;
	const Change *a = by_inclusive ? &one->inclusive : &one->self;
	const Change *b = by_inclusive ? &other->inclusive : &other->self;

	if ((a->kind == CHANGE_NOISE) != (b->kind == CHANGE_NOISE) && change_size(a) &&
	    change_size(b))
		return a->kind == CHANGE_NOISE ? 1 : -1;
	if (change_size(a) != change_size(b))
		return change_size(a) < change_size(b) ? 1 : -1;
	if (!g_str_equal(one->name, other->name))
		return strcmp(one->name, other->name);
	return g_strcmp0(one->program, other->program);
}

/* One metric's rows, while they are being added up. */
struct tally {
	const Difference *difference;
	MetricDifference *result;
	GHashTable *rows;
	GHashTable
		*programs; /* By a function's name: its only program, or NULL if it has several. */
	enum side side;
	bool is_companion;
};

typedef void PartVisitor(struct tally *tally, char **names, const char *owner, StackPart part);

/* A program that only one side has may have been renamed, so it is not told apart. */
static void visit_parts(struct tally *tally, const Metric *metric, PartVisitor *visit)
{
	const Summary *const *sides = tally->difference->sides;
	GHashTableIter iterator;
	const StackCost *cost;
	const char *line;

	for (tally->side = 0; tally->side < SIDES; tally->side++) {
		g_hash_table_iter_init(&iterator,
				       summary_metric(sides[tally->side], metric)->stacks);
		while (g_hash_table_iter_next(&iterator, (void **)&line, (void **)&cost)) {
			g_auto(GStrv) names = g_strsplit(line, ";", -1);

			for (unsigned i = 0; i < cost->parts->len; i++) {
				StackPart part = g_array_index(cost->parts, StackPart, i);

				if (!g_hash_table_contains(sides[!tally->side]->programs,
							   part.program))
					part.program = NULL;
				visit(tally, names, cost->owner, part);
			}
		}
	}
}

static void note_programs(struct tally *tally, char **names, G_GNUC_UNUSED const char *owner,
			  StackPart part)
{
	for (; part.program && *names; names++) {
		void *program;

		if (!g_hash_table_lookup_extended(tally->programs, *names, NULL, &program))
			g_hash_table_insert(tally->programs, g_strdup(*names),
					    (char *)part.program);
		else if (program && program != part.program)
			g_hash_table_insert(tally->programs, g_strdup(*names), NULL);
	}
}

static ChangeRow *row_of(const struct tally *tally, const char *name, StackPart part)
{
	return get_row(tally->rows, tally->is_companion ? NULL : tally->result->functions, name,
		       g_hash_table_lookup(tally->programs, name) ? NULL : part.program);
}

static void add_to(const struct tally *tally, Change *change, StackPart part)
{
	if (tally->is_companion)
		change->companions[tally->side] += part.estimate.value;
	else
		estimate_add(&change->sides[tally->side], part.estimate);
}

static void add_part(struct tally *tally, char **names, const char *owner, StackPart part)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	ChangeRow *row = row_of(tally, owner, part);

	add_to(tally, &tally->result->total, part);
	if (row) {
		add_to(tally, &row->self, part);
		add_to(tally, &row->inclusive, part);
		g_hash_table_add(seen, row);
	}
	for (; *names; names++) {
		row = row_of(tally, *names, part);
		/* A recursion bears its cost once. */
		if (row && g_hash_table_add(seen, row))
			add_to(tally, &row->inclusive, part);
	}
}

static void add_up(const Difference *difference, MetricDifference *result)
{
	g_autoptr(GHashTable) rows = g_hash_table_new(hash_row, rows_are_equal);
	g_autoptr(GHashTable) programs =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct tally tally = { difference, result, rows, .programs = programs };
	const Metric *companion = noise_companion(result->metric);

	visit_parts(&tally, result->metric, note_programs);
	visit_parts(&tally, result->metric, add_part);
	tally.is_companion = true;
	if (companion)
		visit_parts(&tally, companion, add_part);
}

static void compare_metric(Difference *difference, const Metric *metric)
{
	MetricDifference *result = g_new0(MetricDifference, 1);
	g_autoptr(GError) error = NULL;

	result->metric = metric;
	result->functions = g_ptr_array_new_with_free_func(free_row);
	g_ptr_array_add(difference->metrics, result);
	add_up(difference, result);
	for (enum side side = 0; side < SIDES; side++) {
		const MetricSummary *part = summary_metric(difference->sides[side], metric);

		for (unsigned i = 0; i < part->gaps->len; i++)
			add_note(difference, "in %s, %s", difference->sides[side]->path,
				 (const char *)part->gaps->pdata[i]);
	}
	judge(difference, metric, &result->total);
	if (!difference_check_stacks(difference->sides[BEFORE], difference->sides[AFTER], metric,
				     &error)) {
		add_note(difference, "%s", error->message);
		g_ptr_array_set_size(result->functions, 0);
	}
	for (unsigned i = 0; i < result->functions->len; i++) {
		ChangeRow *row = result->functions->pdata[i];

		judge(difference, metric, &row->self);
		judge(difference, metric, &row->inclusive);
	}
	g_ptr_array_sort_with_data(result->functions, compare_rows,
				   GINT_TO_POINTER(difference->by_inclusive));
}

/* One of the locks that have the same name, with what is used to tell it from the others. */
struct namesake {
	const LockSummary *lock;
	enum side side;
	const char *callers;
	const char *program;
};

/* Keeps the callers and the programs only if they are known for all, and the programs differ. */
static void drop_what_a_side_lacks(const Difference *difference, struct namesake *locks,
				   size_t count)
{
	bool has_callers = true;
	bool has_programs = true;
	bool programs_differ = false;

	for (size_t i = 0; i < count; i++) {
		has_callers &= locks[i].callers != NULL;
		has_programs &= g_hash_table_contains(difference->sides[!locks[i].side]->programs,
						      locks[i].program);
		programs_differ |= locks[i].program != locks[0].program;
	}
	for (size_t i = 0; i < count; i++) {
		locks[i].callers = has_callers ? locks[i].callers : "";
		locks[i].program = has_programs && programs_differ ? locks[i].program : NULL;
	}
}

/*
 * A lock that no call initialized is known by the thread that came to it first, which is chance.
 * So if each side has callers that the other lacks, those may be of the same locks, and share a
 * row.
 */
static void pool_unmatched(struct namesake *locks, size_t count)
{
	g_autoptr(GHashTable) before = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) after = g_hash_table_new(g_str_hash, g_str_equal);
	GHashTable *const callers[SIDES] = { before, after };
	bool has_unmatched[SIDES] = { false };

	for (size_t i = 0; i < count; i++)
		g_hash_table_add(callers[locks[i].side], (char *)locks[i].callers);
	for (size_t i = 0; i < count; i++) {
		if (!g_hash_table_contains(callers[!locks[i].side], locks[i].callers))
			has_unmatched[locks[i].side] = true;
	}
	for (size_t i = 0; has_unmatched[BEFORE] && has_unmatched[AFTER] && i < count; i++) {
		if (!locks[i].lock->is_initialized &&
		    !g_hash_table_contains(callers[!locks[i].side], locks[i].callers))
			locks[i].callers = "";
	}
}

/* The rows that the locks fall into when their names have @depth callers. */
static GPtrArray *lock_rows(const struct namesake *locks, size_t count, unsigned depth)
{
	g_autoptr(GHashTable) known = g_hash_table_new(hash_row, rows_are_equal);
	GPtrArray *rows = g_ptr_array_new_with_free_func(free_row);

	for (const struct namesake *each = locks; each < locks + count; each++) {
		g_auto(GStrv) callers = g_strsplit(each->callers, ";", LOCK_CALLERS_MAX);
		g_autoptr(GString) name = g_string_new(each->lock->name);

		for (unsigned i = 0; i < depth && callers[i]; i++)
			g_string_append_printf(name, " < %s", callers[i]);

		ChangeRow *row = get_row(known, rows, name->str, each->program);

		row->self.sides[each->side].value += each->lock->wait_ns;
		row->inclusive.sides[each->side].value += each->lock->waits;
		row->inclusive.companions[each->side] += each->lock->wait_ns;
	}
	return rows;
}

/* With as few callers in their names as keep the locks apart. */
static GPtrArray *shortest_rows(const struct namesake *locks, size_t count)
{
	g_autoptr(GPtrArray) all = lock_rows(locks, count, LOCK_CALLERS_MAX);

	for (unsigned depth = 0;; depth++) {
		g_autoptr(GPtrArray) rows = lock_rows(locks, count, depth);

		if (rows->len == all->len)
			return g_steal_pointer(&rows);
	}
}

static void compare_locks(Difference *difference)
{
	g_autoptr(GHashTable) by_name =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
	const LockSummary *lock;
	GHashTableIter iterator;
	GArray *namesakes;

	for (enum side side = 0; side < SIDES; side++) {
		g_hash_table_iter_init(&iterator, difference->sides[side]->locks);
		while (g_hash_table_iter_next(&iterator, NULL, (void **)&lock)) {
			struct namesake added = { lock, side, lock->callers, lock->program };

			namesakes = g_hash_table_lookup(by_name, lock->name);
			if (!namesakes) {
				namesakes = g_array_new(false, false, sizeof added);
				g_hash_table_insert(by_name, lock->name, namesakes);
			}
			g_array_append_val(namesakes, added);
		}
	}
	g_hash_table_iter_init(&iterator, by_name);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&namesakes)) {
		struct namesake *locks = &g_array_index(namesakes, struct namesake, 0);

		drop_what_a_side_lacks(difference, locks, namesakes->len);
		pool_unmatched(locks, namesakes->len);
		g_ptr_array_extend_and_steal(difference->locks,
					     shortest_rows(locks, namesakes->len));
	}
	for (unsigned i = 0; i < difference->locks->len; i++) {
		ChangeRow *row = difference->locks->pdata[i];

		judge(difference, &lock_wait_metric, &row->self);
		judge(difference, &lock_wait_count_metric, &row->inclusive);
	}
	g_ptr_array_sort_with_data(difference->locks, compare_rows, NULL);
}

static ChangeKind worst_row(ChangeKind worst, const GPtrArray *rows)
{
	for (unsigned i = 0; i < rows->len; i++)
		worst = change_worst(worst, ((const ChangeRow *)rows->pdata[i])->self.kind);
	return worst;
}

ChangeKind difference_verdict(const Difference *difference, const MetricDifference *part)
{
	ChangeKind worst = worst_row(part->total.kind, part->functions);

	/* What moved from one function to another does not outweigh a change in the total. */
	if (part->total.kind == CHANGE_BETTER)
		return CHANGE_BETTER;
	return part->metric == &lock_wait_metric ? worst_row(worst, difference->locks) : worst;
}

Difference *difference_new(const Summary *before, const Summary *after, const Metric *only,
			   bool by_inclusive)
{
	Difference *difference = g_new(Difference, 1);

	*difference = (Difference){
		.sides = { before, after },
		.by_inclusive = by_inclusive,
		.metrics = g_ptr_array_new_with_free_func(free_metric),
		.locks = g_ptr_array_new_with_free_func(free_row),
		.notes = g_ptr_array_new_with_free_func(g_free),
	};
	/* Going by subject puts each count beside its time. */
	for_each_subject(subject, all_subjects) {
		for_each_metric(metric, subject->metrics) {
			bool recorded =
				summary_metric(before, metric)->accuracy.coverage !=
					COVERAGE_NONE ||
				summary_metric(after, metric)->accuracy.coverage != COVERAGE_NONE;

			if (only ? metric == only : recorded)
				compare_metric(difference, metric);
		}
	}
	if ((!only || only == &lock_wait_metric) &&
	    difference_check_stacks(before, after, &lock_wait_metric, NULL))
		compare_locks(difference);
	return difference;
}

void difference_free(Difference *difference)
{
	g_ptr_array_unref(difference->metrics);
	g_ptr_array_unref(difference->locks);
	g_ptr_array_unref(difference->notes);
	g_free(difference);
}
