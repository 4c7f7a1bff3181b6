#include "analysis/compare/difference.h"

#include <string.h>

void change_row_free(void *row)
{
	g_free(((ChangeRow *)row)->name);
	g_free(row);
}

static void free_metric(void *metric)
{
	g_ptr_array_unref(((MetricDifference *)metric)->functions);
	g_free(metric);
}

/* Takes ownership of @note. Several metrics may have the same one, which is listed only once. */
static void add_note(Difference *difference, char *note)
{
	if (g_ptr_array_find_with_equal_func(difference->notes, note, g_str_equal, NULL))
		g_free(note);
	else
		g_ptr_array_add(difference->notes, note);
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
		if (sides[side]->has_only_totals)
			return fail(error,
				    "%s has only totals, as it was saved with --each-executable",
				    sides[side]->path);
		if (sides[side]->lost_binary)
			return fail(error,
				    "%s has lost its names, for %s is gone or was rebuilt, so only "
				    "totals can be compared; put that file back, or next time run "
				    "'weft diff --save=FILE' before rebuilding",
				    sides[side]->path, sides[side]->lost_binary);
	}
	return true;
}

bool difference_check_stacks(const Summary *before, const Summary *after, const Metric *metric,
			     GError **error)
{
	const Summary *const sides[] = { before, after };

	return check_figures(sides, metric, error) && check_names(sides, error);
}

/* Whether summed waits that may count or not could put the change on either side of its margin. */
static bool is_in_doubt(const Difference *difference, const Metric *metric, const Change *change)
{
	uint64_t doubt = summary_metric(difference->sides[BEFORE], metric)->doubt +
			 summary_metric(difference->sides[AFTER], metric)->doubt;
	uint64_t size = change_size(change);

	return size > change->margin ? size - change->margin <= doubt
				     : change->margin - size < doubt;
}

void difference_classify(const Difference *difference, const Metric *metric, Change *change)
{
	bool has_gaps = summary_metric(difference->sides[BEFORE], metric)->gaps->len ||
			summary_metric(difference->sides[AFTER], metric)->gaps->len;

	change->margin = noise_margin(difference->sides, metric, change);
	if (has_gaps || !check_figures(difference->sides, metric, NULL) ||
	    is_in_doubt(difference, metric, change) ||
	    (change_has_untimed_calls(change) && change_size(change) <= change->margin))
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

GHashTable *change_row_set_new(void)
{
	return g_hash_table_new(hash_row, rows_are_equal);
}

ChangeRow *change_row_get(GHashTable *set, GPtrArray *rows, const char *name, const char *program)
{
	ChangeRow wanted = { .name = (char *)name, .program = program };
	ChangeRow *row = g_hash_table_lookup(set, &wanted);

	if (!row && rows) {
		row = g_memdup2(&wanted, sizeof wanted);
		row->name = g_strdup(name);
		g_hash_table_add(set, row);
		g_ptr_array_add(rows, row);
	}
	return row;
}

static bool says_nothing(const Change *change)
{
	return change->kind == CHANGE_NOISE || change_is_untimed(change);
}

int change_row_compare(const void *first, const void *second, void *by_inclusive)
{
	const ChangeRow *one = *(const ChangeRow *const *)first;
	const ChangeRow *other = *(const ChangeRow *const *)second;
	const Change *a = by_inclusive ? &one->inclusive : &one->self;
	const Change *b = by_inclusive ? &other->inclusive : &other->self;

	if (says_nothing(a) != says_nothing(b) && change_size(a) && change_size(b))
		return says_nothing(a) ? 1 : -1;
	if (change_size(a) != change_size(b))
		return change_size(a) < change_size(b) ? 1 : -1;
	if (!g_str_equal(one->name, other->name))
		return strcmp(one->name, other->name);
	return g_strcmp0(one->program, other->program);
}

/* One metric's rows, while they are being added up. */
struct row_builder {
	const Difference *difference;
	MetricDifference *result;
	GHashTable *rows;
	GHashTable *programs; /* Each function's only program, or NULL if it is in several. */
	enum side side;
	bool adds_related; /* The related metric is being added, which makes no new rows. */
};

typedef void PartVisitor(struct row_builder *builder, char **names, const char *owner,
			 StackPart part);

/* A program that is on only one side may have been renamed, so it is passed on as NULL. */
static void visit_parts(struct row_builder *builder, const Metric *metric, PartVisitor *visit)
{
	const Summary *const *sides = builder->difference->sides;
	GHashTableIter iterator;
	const StackCost *cost;
	const char *line;

	for (builder->side = 0; builder->side < SIDES; builder->side++) {
		g_hash_table_iter_init(&iterator,
				       summary_metric(sides[builder->side], metric)->stacks);
		while (g_hash_table_iter_next(&iterator, (void **)&line, (void **)&cost)) {
			g_auto(GStrv) names = g_strsplit(line, ";", -1);

			for (unsigned i = 0; i < cost->parts->len; i++) {
				StackPart part = g_array_index(cost->parts, StackPart, i);

				if (!g_hash_table_contains(sides[!builder->side]->programs,
							   part.program))
					part.program = NULL;
				visit(builder, names, cost->owner, part);
			}
		}
	}
}

static void collect_programs(struct row_builder *builder, char **names,
			     G_GNUC_UNUSED const char *owner, StackPart part)
{
	for (; part.program && *names; names++) {
		void *program;

		if (!g_hash_table_lookup_extended(builder->programs, *names, NULL, &program))
			g_hash_table_insert(builder->programs, g_strdup(*names),
					    (char *)part.program);
		else if (program && program != part.program)
			g_hash_table_insert(builder->programs, g_strdup(*names), NULL);
	}
}

static ChangeRow *row_of(const struct row_builder *builder, const char *name, StackPart part)
{
	return change_row_get(builder->rows,
			      builder->adds_related ? NULL : builder->result->functions, name,
			      g_hash_table_lookup(builder->programs, name) ? NULL : part.program);
}

static void add_to(const struct row_builder *builder, Change *change, StackPart part)
{
	if (builder->adds_related)
		change->related[builder->side] += part.estimate.value;
	else
		estimate_add(&change->sides[builder->side], part.estimate);
}

static void add_part(struct row_builder *builder, char **names, const char *owner, StackPart part)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	ChangeRow *row = row_of(builder, owner, part);

	add_to(builder, &builder->result->total, part);
	if (row) {
		add_to(builder, &row->self, part);
		add_to(builder, &row->inclusive, part);
		g_hash_table_add(seen, row);
	}
	for (; *names; names++) {
		row = row_of(builder, *names, part);
		/* A recursive function counts only once for each stack. */
		if (row && g_hash_table_add(seen, row))
			add_to(builder, &row->inclusive, part);
	}
}

static void add_untimed(struct row_builder *builder, G_GNUC_UNUSED char **names, const char *owner,
			StackPart part)
{
	ChangeRow *row = row_of(builder, owner, part);

	row->self.untimed[builder->side] += part.estimate.value;
	row->inclusive.untimed[builder->side] += part.estimate.value;
}

/* An untimed call's time is in one of its callers, up to the nearest that was always timed. */
static void add_untimed_callees(struct row_builder *builder, char **names,
				G_GNUC_UNUSED const char *owner, StackPart part)
{
	for (int i = (int)g_strv_length(names) - 2; i >= 0; i--) {
		Change *self = &row_of(builder, names[i], part)->self;

		self->untimed_callees[builder->side] += part.estimate.value;
		if (!self->untimed[builder->side])
			break;
	}
}

static void build_rows(const Difference *difference, MetricDifference *result)
{
	g_autoptr(GHashTable) rows = change_row_set_new();
	g_autoptr(GHashTable) programs =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct row_builder builder = { difference, result, rows, .programs = programs };
	const Metric *related = noise_related_metric(result->metric);

	visit_parts(&builder, result->metric, collect_programs);
	visit_parts(&builder, result->metric, add_part);
	if (result->metric->untimed) {
		visit_parts(&builder, result->metric->untimed, add_untimed);
		visit_parts(&builder, result->metric->untimed, add_untimed_callees);
	}
	builder.adds_related = true;
	if (related)
		visit_parts(&builder, related, add_part);
}

static void compare_metric(Difference *difference, const Metric *metric)
{
	MetricDifference *result = g_new0(MetricDifference, 1);
	g_autoptr(GError) error = NULL;

	result->metric = metric;
	result->functions = g_ptr_array_new_with_free_func(change_row_free);
	g_ptr_array_add(difference->metrics, result);
	build_rows(difference, result);
	for (enum side side = 0; side < SIDES; side++) {
		const MetricSummary *part = summary_metric(difference->sides[side], metric);

		for (unsigned i = 0; i < part->gaps->len; i++)
			add_note(difference,
				 g_strdup_printf("in %s, %s", difference->sides[side]->path,
						 (char *)part->gaps->pdata[i]));
		if (part->doubt)
			add_note(difference, g_strdup_printf("in %s, " UNCERTAINTY_OF_SUMS_REASON,
							     difference->sides[side]->path));
	}
	difference_classify(difference, metric, &result->total);
	if (!difference_check_stacks(difference->sides[BEFORE], difference->sides[AFTER], metric,
				     &error)) {
		add_note(difference, g_strdup(error->message));
		g_ptr_array_set_size(result->functions, 0);
	}
	for_each_item(ChangeRow *, row, result->functions) {
		difference_classify(difference, metric, &row->self);
		difference_classify(difference, metric, &row->inclusive);
	}
	g_ptr_array_sort_with_data(result->functions, change_row_compare,
				   GINT_TO_POINTER(difference->by_inclusive));
}

static ChangeKind worst_row(ChangeKind worst, const GPtrArray *rows)
{
	/* The time of a function that was counted only is judged as part of its caller's. */
	for_each_item(const ChangeRow *, row, rows)
		worst = change_is_untimed(&row->self) ? worst : change_worst(worst, row->self.kind);
	return worst;
}

ChangeKind difference_verdict(const Difference *difference, const MetricDifference *part)
{
	ChangeKind worst = worst_row(part->total.kind, part->functions);

	/* A cost that moved between functions does not outweigh an improvement of the total. */
	if (part->total.kind == CHANGE_BETTER)
		return CHANGE_BETTER;
	return part->metric == &lock_wait_metric ? worst_row(worst, difference->locks) : worst;
}

/* Says what is left out of a side that has more kinds of wait than the other. */
static void note_left_out(Difference *difference, const Summary *whole, const Summary *other)
{
	for_each_item(const MetricDifference *, part, difference->metrics) {
		uint64_t all = summary_metric(whole, part->metric)->accuracy.total;
		uint64_t common = summary_metric(whole->pthread_only, part->metric)->accuracy.total;
		g_autofree char *rest = format_amount(all - MIN(all, common), part->metric->unit);

		if (all > common)
			add_note(difference,
				 g_strdup_printf(
					 "%s has only the waits of pthreads, so the other %s "
					 "of %s in %s cannot be compared",
					 other->path, rest, part->metric->name, whole->path));
	}
}

Difference *difference_new(const Summary *whole_before, const Summary *whole_after,
			   const Metric *only, bool by_inclusive)
{
	const Summary *before = summary_common_part(whole_before, whole_after->pthread_only);
	const Summary *after = summary_common_part(whole_after, whole_before->pthread_only);
	Difference *difference = g_new(Difference, 1);

	*difference = (Difference){
		.sides = { before, after },
		.by_inclusive = by_inclusive,
		.metrics = g_ptr_array_new_with_free_func(free_metric),
		.locks = g_ptr_array_new_with_free_func(change_row_free),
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
		difference_compare_locks(difference);
	if (before != whole_before)
		note_left_out(difference, whole_before, after);
	if (after != whole_after)
		note_left_out(difference, whole_after, before);
	return difference;
}

void difference_free(Difference *difference)
{
	g_ptr_array_unref(difference->metrics);
	g_ptr_array_unref(difference->locks);
	g_ptr_array_unref(difference->notes);
	g_free(difference);
}
