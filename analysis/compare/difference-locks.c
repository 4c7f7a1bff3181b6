/*
 * Matches the locks of two summaries by name. Locks with the same name are told apart by their
 * program, and by the callers of the function that set them up.
 */
#include "analysis/compare/difference.h"

/* One of the locks that have the same name, with what is used to tell it from the others. */
struct candidate {
	const LockSummary *lock;
	enum side side;
	const char *callers;
	const char *program;
};

/* Keeps the callers only if all locks have them, and the programs only if they also differ. */
static void drop_unusable_details(const Difference *difference, struct candidate *locks,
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
 * A lock that no call initialized has the callers of whichever thread used it first. So if each
 * side has callers that the other lacks, they may belong to the same locks, which then share a row.
 */
static void merge_unmatched(struct candidate *locks, size_t count)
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

/* Returns the rows that the locks fall into when their names include @depth callers. */
static GPtrArray *lock_rows(const struct candidate *locks, size_t count, unsigned depth)
{
	g_autoptr(GHashTable) known = change_row_set_new();
	GPtrArray *rows = g_ptr_array_new_with_free_func(change_row_free);

	for (const struct candidate *each = locks; each < locks + count; each++) {
		g_auto(GStrv) callers = g_strsplit(each->callers, ";", LOCK_CALLERS_MAX);
		g_autoptr(GString) name = g_string_new(each->lock->name);

		for (unsigned i = 0; i < depth && callers[i]; i++)
			g_string_append_printf(name, " < %s", callers[i]);

		ChangeRow *row = change_row_get(known, rows, name->str, each->program);

		row->self.sides[each->side].value += each->lock->wait_ns;
		row->inclusive.sides[each->side].value += each->lock->waits;
		row->inclusive.related[each->side] += each->lock->wait_ns;
	}
	return rows;
}

/* Returns the rows, with the fewest callers in their names that keep the locks apart. */
static GPtrArray *shortest_rows(const struct candidate *locks, size_t count)
{
	g_autoptr(GPtrArray) all = lock_rows(locks, count, LOCK_CALLERS_MAX);

	for (unsigned depth = 0;; depth++) {
		g_autoptr(GPtrArray) rows = lock_rows(locks, count, depth);

		if (rows->len == all->len)
			return g_steal_pointer(&rows);
	}
}

void difference_compare_locks(Difference *difference)
{
	g_autoptr(GHashTable) by_name =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
	GHashTableIter iterator;
	GArray *same_name;

	for (enum side side = 0; side < SIDES; side++) {
		for_each_value(const LockSummary *, lock, difference->sides[side]->locks) {
			struct candidate added = { lock, side, lock->callers, lock->program };

			same_name = g_hash_table_lookup(by_name, lock->name);
			if (!same_name) {
				same_name = g_array_new(false, false, sizeof added);
				g_hash_table_insert(by_name, lock->name, same_name);
			}
			g_array_append_val(same_name, added);
		}
	}
	g_hash_table_iter_init(&iterator, by_name);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&same_name)) {
		struct candidate *locks = &g_array_index(same_name, struct candidate, 0);

		drop_unusable_details(difference, locks, same_name->len);
		merge_unmatched(locks, same_name->len);
		g_ptr_array_extend_and_steal(difference->locks,
					     shortest_rows(locks, same_name->len));
	}
	for_each_item(ChangeRow *, row, difference->locks) {
		difference_classify(difference, &lock_wait_metric, &row->self);
		difference_classify(difference, &lock_wait_count_metric, &row->inclusive);
	}
	g_ptr_array_sort_with_data(difference->locks, change_row_compare, NULL);
}
