/* Finds the row that the user means by --lock, or explains why there is none. */
#include <string.h>

#include "analysis/subjects/locks/lock-output.h"
#include "analysis/symbols/names/suggestions.h"
#include "analysis/writer/plain-text.h"

#define ROWS_LISTED 8

static GPtrArray *list_rows(const LockProfile *locks)
{
	GPtrArray *rows = g_ptr_array_new();

	g_ptr_array_extend(rows, locks->locks, NULL, NULL);
	g_ptr_array_extend(rows, locks->waits, NULL, NULL);
	return rows;
}

static GPtrArray *find_matches(const GPtrArray *rows, const char *wanted, bool exactly)
{
	GPtrArray *matches = g_ptr_array_new();

	for_each_item(LockRow *, row, rows) {
		if (exactly ? g_str_equal(row->name, wanted) : strstr(row->name, wanted) != NULL)
			g_ptr_array_add(matches, row);
	}
	return matches;
}

/* Returns a line for each of the first rows, with the rank that chooses it. */
static char *describe_rows(const Profile *profile, const GPtrArray *rows)
{
	GString *text = g_string_new(NULL);

	for (unsigned i = 0; i < MIN(rows->len, ROWS_LISTED); i++) {
		const LockRow *row = rows->pdata[i];
		g_autofree char *rank = lock_rank_text(lock_profile(profile), row);
		g_autofree char *name = plain_text(row->name);

		g_string_append_printf(text, "\n  --lock=%-4s %s", rank, name);
		if (profile->processes->len > 1)
			g_string_append_printf(text, " (pid %d)", row->process->pid);
	}
	if (rows->len > ROWS_LISTED)
		g_string_append_printf(text, "\n  and %u more", rows->len - ROWS_LISTED);
	return g_string_free(text, false);
}

static bool fail_to_match(const Profile *profile, const GPtrArray *rows, const char *wanted,
			  GError **error)
{
	g_autoptr(Suggestions) suggestions = suggestions_new(wanted);

	for_each_item(const LockRow *, row, rows)
		suggestions_consider(suggestions, row->name);

	g_autofree char *near = suggestions_format(suggestions);
	g_autofree char *offer = near ? plain_text(near) : describe_rows(profile, rows);

	if (near)
		return fail(error, "--lock: no lock is named '%s'; did you mean %s?", wanted,
			    offer);
	return fail(error, "--lock: no lock is named '%s'; the trace has these:%s", wanted, offer);
}

static bool is_number(const char *text)
{
	return *text && !text[strspn(text, G_CSET_DIGITS)];
}

static bool choose_by_rank(LockProfile *locks, const char *wanted, GError **error)
{
	bool is_wait = *wanted == 'w';
	const GPtrArray *rows = is_wait ? locks->waits : locks->locks;
	uint64_t rank = g_ascii_strtoull(wanted + is_wait, NULL, 10);

	if (rank == 0 || rank > rows->len)
		return fail(error, "--lock: there is no rank %s; the trace has %u %s%s%s", wanted,
			    rows->len, is_wait ? "other wait" : "lock", format_plural(rows->len),
			    !is_wait && locks->waits->len ? ", and its other waits are w1 and so on"
							  : "");
	locks->chosen = rows->pdata[rank - 1];
	return true;
}

bool lock_profile_choose(const Profile *profile, const char *wanted, GError **error)
{
	LockProfile *locks = lock_profile(profile);
	g_autoptr(GPtrArray) rows = list_rows(locks);
	g_autoptr(GPtrArray) exact = find_matches(rows, wanted, true);
	g_autoptr(GPtrArray) partial = find_matches(rows, wanted, false);
	const GPtrArray *matches = exact->len ? exact : partial;

	if (!rows->len)
		return fail(error, "--lock: %s",
			    locks->has_lock_events ? "nobody waited for any lock in this trace"
						   : "locks were not recorded in this trace");
	/* A variable may be called w1. */
	if (!exact->len && is_number(wanted + (*wanted == 'w')))
		return choose_by_rank(locks, wanted, error);
	if (!matches->len)
		return fail_to_match(profile, rows, wanted, error);
	if (matches->len > 1) {
		g_autofree char *choices = describe_rows(profile, matches);

		return fail(error, "--lock: '%s' matches %u locks; choose one by its rank:%s",
			    wanted, matches->len, choices);
	}
	locks->chosen = matches->pdata[0];
	return true;
}

char *lock_rank_text(const LockProfile *locks, const LockRow *row)
{
	bool is_lock = wait_kind_has_holder(row->kind);
	unsigned index = 0;

	g_ptr_array_find(is_lock ? locks->locks : locks->waits, row, &index);
	return g_strdup_printf("%s%u", is_lock ? "" : "w", index + 1);
}
