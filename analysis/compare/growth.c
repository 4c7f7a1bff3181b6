/*
 * Finds the stacks that grew. A baseline has no line numbers, so several stacks of the trace may
 * match the same functions in it. The baseline's value is then divided among them.
 */
#include "analysis/compare/check.h"
#include "analysis/for-each.h"

/* The stacks of the trace, and the values of the baseline, with the same functions and program. */
struct group {
	GPtrArray *stacks;
	GArray *values;
};

static void free_group(void *pointer)
{
	struct group *group = pointer;

	g_ptr_array_unref(group->stacks);
	g_array_unref(group->values);
	g_free(group);
}

/* Programs that are on only one side share a group, because they may have been renamed. */
static struct group *get_group(GHashTable *groups, GHashTable *shared_programs, const char *program,
			       const char *line)
{
	char *key = g_strconcat(g_hash_table_contains(shared_programs, program) ? program : "", "/",
				line, NULL);
	struct group *group = g_hash_table_lookup(groups, key);

	if (group) {
		g_free(key);
		return group;
	}
	group = g_new(struct group, 1);
	*group = (struct group){ g_ptr_array_new(), g_array_new(false, false, sizeof(uint64_t)) };
	g_hash_table_insert(groups, key, group);
	return group;
}

static int compare_values(const void *first, const void *second)
{
	uint64_t a = *(const uint64_t *)first;
	uint64_t b = *(const uint64_t *)second;

	return (a > b) - (a < b);
}

static int compare_distances(const void *first, const void *second, void *target)
{
	uint64_t a = (*(const CountedStack *const *)first)->value;
	uint64_t b = (*(const CountedStack *const *)second)->value;
	uint64_t from = *(const uint64_t *)target;
	uint64_t distances[] = { MAX(a, from) - MIN(a, from), MAX(b, from) - MIN(b, from) };

	return compare_values(&distances[0], &distances[1]);
}

/* Pairs stacks with equal values in the baseline. Returns the sum of its unpaired values. */
static uint64_t match_equals(struct group *group)
{
	uint64_t rest = 0;
	unsigned next = 0;

	g_array_sort(group->values, compare_values);
	g_ptr_array_sort_with_data(group->stacks, compare_distances, &(uint64_t){ 0 });
	for (unsigned i = 0; i < group->values->len; i++) {
		CountedStack **stacks = (CountedStack **)group->stacks->pdata;
		uint64_t value = g_array_index(group->values, uint64_t, i);

		while (next < group->stacks->len && stacks[next]->value < value)
			next++;
		if (next < group->stacks->len && stacks[next]->value == value)
			stacks[next++]->baseline = value;
		else
			rest += value;
	}
	return rest;
}

/* The rest of the baseline goes first to the stack whose value is closest to it. */
static void divide_baseline(struct group *group)
{
	uint64_t rest = match_equals(group);

	g_ptr_array_sort_with_data(group->stacks, compare_distances, &rest);
	for_each_item(CountedStack *, counted, group->stacks) {
		if (!counted->baseline) {
			counted->baseline = MIN(counted->value, rest);
			rest -= counted->baseline;
		}
	}
}

static void add_baseline(GHashTable *groups, GHashTable *shared_programs,
			 GHashTable *baseline_stacks)
{
	GHashTableIter iterator;
	const StackCost *cost;
	const char *line;

	g_hash_table_iter_init(&iterator, baseline_stacks);
	while (g_hash_table_iter_next(&iterator, (void **)&line, (void **)&cost)) {
		for_each_element(const StackPart *, part, cost->parts) {
			struct group *group =
				get_group(groups, shared_programs, part->program, line);

			g_array_append_val(group->values, part->estimate.value);
		}
	}
}

void growth_filter_stacks(GPtrArray *stacks, const Summary *baseline, const Metric *metric)
{
	g_autoptr(GHashTable) groups =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_group);
	g_autoptr(GHashTable) shared_programs = g_hash_table_new(NULL, NULL);

	for_each_item(CountedStack *, counted, stacks) {
		g_autofree char *line = summary_line(counted->stack);
		const char *program = summary_program(counted->stack);

		if (g_hash_table_contains(baseline->programs, program))
			g_hash_table_add(shared_programs, (char *)program);
		g_ptr_array_add(get_group(groups, shared_programs, program, line)->stacks, counted);
	}
	add_baseline(groups, shared_programs, summary_metric(baseline, metric)->stacks);
	for_each_value(struct group *, group, groups)
		divide_baseline(group);
	for (unsigned i = stacks->len; i-- > 0;) {
		const CountedStack *counted = stacks->pdata[i];

		if (counted->certain && counted->baseline == counted->value)
			g_ptr_array_remove_index_fast(stacks, i);
	}
}
