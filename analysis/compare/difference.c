#include "analysis/compare/difference.h"

#include <string.h>

/* An elapsed time is never the same twice, and one run of each cannot show by how much. */
#define ELAPSED_NOISE_PERCENT 5

/* Each count beside its time. */
static const Gauge in_order[GAUGES] = {
	METRIC_LOCK_WAIT,       METRIC_LOCK_BLAME,  GAUGE_LOCK_WAIT_COUNT,
	GAUGE_OTHER_WAIT_COUNT, METRIC_ALLOC_COUNT, METRIC_ALLOC_BYTES,
	METRIC_PEAK_BYTES,      METRIC_LIVE_BYTES,  METRIC_CALL_TIME,
	METRIC_CALL_COUNT,      METRIC_CPU,
};

static void free_row(void *row)
{
	g_free(((ChangeRow *)row)->name);
	g_free(row);
}

static void free_gauge(void *gauge)
{
	g_ptr_array_unref(((GaugeDifference *)gauge)->functions);
	g_free(gauge);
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

static bool check_figures(const Summary *const *sides, Gauge gauge, GError **error)
{
	const MetricInfo *info = gauge_info(gauge);

	for (enum side side = 0; side < SIDES; side++) {
		if (sides[side]->gauges[gauge].sampling.coverage == COVERAGE_NONE)
			return fail(error, "%s has no %s; %s", sides[side]->path, info->name,
				    info->how_to_record);
	}
	return !sides[BEFORE]->gauges[gauge].sampling.tick_ns ==
		       !sides[AFTER]->gauges[gauge].sampling.tick_ns ||
	       fail(error,
		    "%s is CPU time on one side and elapsed time on the other; record both with "
		    "the same --calls",
		    info->name);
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

bool difference_check_stacks(const Summary *before, const Summary *after, Gauge gauge,
			     GError **error)
{
	const Summary *const sides[] = { before, after };

	return check_figures(sides, gauge, error) && check_names(sides, error);
}

/* Where a sampled heap shows nothing, it may have missed as much as a sample stands for. */
static double margin_of(const Difference *difference, Gauge gauge, enum side side,
			const Change *change)
{
	const GaugeSummary *part = &difference->sides[side]->gauges[gauge];
	Estimate estimate = change->sides[side];

	if (part->sampling.interval && !estimate.value) {
		const GaugeSummary *other = &difference->sides[!side]->gauges[METRIC_ALLOC_BYTES];
		uint64_t count =
			difference->sides[!side]->gauges[METRIC_ALLOC_COUNT].sampling.total;
		double weight = (double)part->sampling.interval;

		if (gauge == METRIC_ALLOC_COUNT)
			weight *= (double)count / (double)MAX(other->sampling.total, 1);
		estimate.variance = weight * (double)change->sides[!side].value;
	}
	return (double)sampling_margin(&part->sampling, estimate);
}

static void judge(const Difference *difference, Gauge gauge, Change *change)
{
	bool has_gaps = difference->sides[BEFORE]->gauges[gauge].gaps->len ||
			difference->sides[AFTER]->gauges[gauge].gaps->len;

	change->margin = (uint64_t)hypot(margin_of(difference, gauge, BEFORE, change),
					 margin_of(difference, gauge, AFTER, change));
	if (gauge_info(gauge)->unit == UNIT_NS && !change->margin)
		change->margin = change->sides[BEFORE].value / 100 * ELAPSED_NOISE_PERCENT;
	if (has_gaps || !check_figures(difference->sides, gauge, NULL))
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

static ChangeRow *get_row(GHashTable *by_name, GPtrArray *rows, const char *name)
{
	ChangeRow *row = g_hash_table_lookup(by_name, name);

	if (!row) {
		row = g_new0(ChangeRow, 1);
		row->name = g_strdup(name);
		g_hash_table_insert(by_name, row->name, row);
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
	return strcmp(one->name, other->name);
}

static void add_side(GaugeDifference *result, GHashTable *by_name, GHashTable *stacks,
		     enum side side)
{
	GHashTableIter iterator;
	const StackCost *cost;
	const char *line;

	g_hash_table_iter_init(&iterator, stacks);
	while (g_hash_table_iter_next(&iterator, (void **)&line, (void **)&cost)) {
		g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
		g_auto(GStrv) names = g_strsplit(line, ";", -1);
		ChangeRow *owner = get_row(by_name, result->functions, cost->owner);

		estimate_add(&result->total.sides[side], cost->estimate);
		estimate_add(&owner->self.sides[side], cost->estimate);
		estimate_add(&owner->inclusive.sides[side], cost->estimate);
		g_hash_table_add(seen, owner);
		for (char **name = names; *name; name++) {
			ChangeRow *row = get_row(by_name, result->functions, *name);

			/* A recursion bears its cost once. */
			if (g_hash_table_add(seen, row))
				estimate_add(&row->inclusive.sides[side], cost->estimate);
		}
	}
}

static void compare_gauge(Difference *difference, Gauge gauge)
{
	g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
	GaugeDifference *result = g_new0(GaugeDifference, 1);
	g_autoptr(GError) error = NULL;

	result->gauge = gauge;
	result->functions = g_ptr_array_new_with_free_func(free_row);
	g_ptr_array_add(difference->gauges, result);
	for (enum side side = 0; side < SIDES; side++) {
		const GaugeSummary *part = &difference->sides[side]->gauges[gauge];

		add_side(result, by_name, part->stacks, side);
		for (unsigned i = 0; i < part->gaps->len; i++)
			add_note(difference, "in %s, %s", difference->sides[side]->path,
				 (const char *)part->gaps->pdata[i]);
	}
	judge(difference, gauge, &result->total);
	if (!difference_check_stacks(difference->sides[BEFORE], difference->sides[AFTER], gauge,
				     &error)) {
		add_note(difference, "%s", error->message);
		g_ptr_array_set_size(result->functions, 0);
	}
	for (unsigned i = 0; i < result->functions->len; i++) {
		ChangeRow *row = result->functions->pdata[i];

		judge(difference, gauge, &row->self);
		judge(difference, gauge, &row->inclusive);
	}
	g_ptr_array_sort_with_data(result->functions, compare_rows,
				   GINT_TO_POINTER(difference->by_inclusive));
}

static void compare_locks(Difference *difference)
{
	g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
	const LockSummary *lock;
	GHashTableIter iterator;
	const char *name;

	for (enum side side = 0; side < SIDES; side++) {
		g_hash_table_iter_init(&iterator, difference->sides[side]->locks);
		while (g_hash_table_iter_next(&iterator, (void **)&name, (void **)&lock)) {
			ChangeRow *row = get_row(by_name, difference->locks, name);

			row->self.sides[side].value = lock->wait_ns;
			row->inclusive.sides[side].value = lock->waits;
		}
	}
	for (unsigned i = 0; i < difference->locks->len; i++) {
		ChangeRow *row = difference->locks->pdata[i];

		judge(difference, METRIC_LOCK_WAIT, &row->self);
		judge(difference, GAUGE_LOCK_WAIT_COUNT, &row->inclusive);
	}
	g_ptr_array_sort_with_data(difference->locks, compare_rows, NULL);
}

Difference *difference_new(const Summary *before, const Summary *after, int gauge,
			   bool by_inclusive)
{
	Difference *difference = g_new(Difference, 1);

	*difference = (Difference){
		.sides = { before, after },
		.by_inclusive = by_inclusive,
		.gauges = g_ptr_array_new_with_free_func(free_gauge),
		.locks = g_ptr_array_new_with_free_func(free_row),
		.notes = g_ptr_array_new_with_free_func(g_free),
	};
	for (size_t i = 0; i < GAUGES; i++) {
		bool recorded = before->gauges[in_order[i]].sampling.coverage != COVERAGE_NONE ||
				after->gauges[in_order[i]].sampling.coverage != COVERAGE_NONE;

		if (gauge < 0 ? recorded : gauge == (int)in_order[i])
			compare_gauge(difference, in_order[i]);
	}
	if ((gauge < 0 || gauge == METRIC_LOCK_WAIT) &&
	    difference_check_stacks(before, after, METRIC_LOCK_WAIT, NULL))
		compare_locks(difference);
	return difference;
}

void difference_free(Difference *difference)
{
	g_ptr_array_unref(difference->gauges);
	g_ptr_array_unref(difference->locks);
	g_ptr_array_unref(difference->notes);
	g_free(difference);
}
