#include "analysis/compare/growth.h"

/* The stacks that have the same functions and the same program, now and in the baseline. */
struct group {
	GPtrArray *offenders;
	GArray *values;
};

static void free_group(void *pointer)
{
	struct group *group = pointer;

	g_ptr_array_unref(group->offenders);
	g_array_unref(group->values);
	g_free(group);
}

/* Programs that only one side has share a group, as one of them may have been renamed. */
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
	uint64_t a = (*(const Offender *const *)first)->value;
	uint64_t b = (*(const Offender *const *)second)->value;
	uint64_t from = *(const uint64_t *)target;
	uint64_t distances[] = { MAX(a, from) - MIN(a, from), MAX(b, from) - MIN(b, from) };

	return compare_values(&distances[0], &distances[1]);
}

/* A stack whose value the baseline has is taken to be unchanged. Returns the sum of the others. */
static uint64_t match_equals(struct group *group)
{
	uint64_t rest = 0;
	unsigned next = 0;

	g_array_sort(group->values, compare_values);
	g_ptr_array_sort_with_data(group->offenders, compare_distances, &(uint64_t){ 0 });
	for (unsigned i = 0; i < group->values->len; i++) {
		Offender **offenders = (Offender **)group->offenders->pdata;
		uint64_t value = g_array_index(group->values, uint64_t, i);

		while (next < group->offenders->len && offenders[next]->value < value)
			next++;
		if (next < group->offenders->len && offenders[next]->value == value)
			offenders[next++]->baseline = value;
		else
			rest += value;
	}
	return rest;
}

/* What is left goes first to the stack that is most like it. */
static void share_out(G_GNUC_UNUSED void *key, void *pointer, G_GNUC_UNUSED void *data)
{
	struct group *group = pointer;
	uint64_t rest = match_equals(group);

	g_ptr_array_sort_with_data(group->offenders, compare_distances, &rest);
	for (unsigned i = 0; i < group->offenders->len; i++) {
		Offender *offender = group->offenders->pdata[i];

		if (!offender->baseline) {
			offender->baseline = MIN(offender->value, rest);
			rest -= offender->baseline;
		}
	}
}

static void add_baseline(GHashTable *groups, GHashTable *shared_programs, GHashTable *stacks)
{
	GHashTableIter iterator;
	const StackCost *cost;
	const char *line;

	g_hash_table_iter_init(&iterator, stacks);
	while (g_hash_table_iter_next(&iterator, (void **)&line, (void **)&cost)) {
		for (unsigned i = 0; i < cost->parts->len; i++) {
			const StackPart *part = &g_array_index(cost->parts, StackPart, i);
			struct group *group =
				get_group(groups, shared_programs, part->program, line);

			g_array_append_val(group->values, part->estimate.value);
		}
	}
}

void growth_keep_those_that_grew(GPtrArray *offenders, const Summary *baseline,
				 const Metric *metric)
{
	g_autoptr(GHashTable) groups =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_group);
	g_autoptr(GHashTable) shared_programs = g_hash_table_new(NULL, NULL);

	for (unsigned i = 0; i < offenders->len; i++) {
		Offender *offender = offenders->pdata[i];
		g_autofree char *line = summary_line(offender->stack);
		const char *program = summary_program(offender->stack);

		if (g_hash_table_contains(baseline->programs, program))
			g_hash_table_add(shared_programs, (char *)program);
		g_ptr_array_add(get_group(groups, shared_programs, program, line)->offenders,
				offender);
	}
	add_baseline(groups, shared_programs, summary_metric(baseline, metric)->stacks);
	g_hash_table_foreach(groups, share_out, NULL);
	for (unsigned i = offenders->len; i-- > 0;) {
		const Offender *offender = offenders->pdata[i];

		if (offender->certain && offender->baseline == offender->value)
			g_ptr_array_remove_index_fast(offenders, i);
	}
}
