/* Checks that a trace has no deadlock, or no lock order that could become one. */
#include "analysis/compare/check-range.h"
#include "analysis/subjects/locks/lock-profile.h"

static uint64_t count_findings(const Profile *profile, LimitKind kind)
{
	uint64_t count = 0;

	if (kind == LIMIT_DEADLOCKS)
		return lock_profile(profile)->deadlocks->len;
	for_each_item(const Inversion *, inversion, lock_profile(profile)->inversions)
		count += inversion->verdict == VERDICT_POSSIBLE;
	return count;
}

static bool was_recorded(const Profile *profile, LimitKind kind)
{
	return kind == LIMIT_DEADLOCKS ? lock_profile(profile)->has_lock_events
				       : lock_profile(profile)->has_all_locks;
}

/* Deadlocks are found within one process, but a shared lock may close a cycle through another. */
static void explain_shared_locks(CheckResult *result, const Profile *profile)
{
	for_each_item(const LockRow *, lock, lock_profile(profile)->locks) {
		if (lock->shared && lock->unfinished)
			add_reason(
				result,
				"a thread was still waiting for %s, which is shared between processes",
				lock->name);
	}
}

Outcome check_findings(CheckResult *result, const CheckInput *input)
{
	LimitKind kind = result->limit.kind;
	bool recorded = was_recorded(input->unfiltered, kind);

	result->has_allowed = true;
	result->value = count_findings(input->unfiltered, kind);
	result->measured = recorded || result->value;
	if (result->value)
		return OUTCOME_BREACH;
	for (unsigned i = 0; input->parts && i < input->parts->len; i++)
		recorded &= was_recorded(input->parts->pdata[i], kind);
	if (!recorded)
		add_reason(result, "%s",
			   kind == LIMIT_DEADLOCKS
				   ? "locks were not recorded; record with --locks=contended"
				   : "lock orders were not recorded; record with --locks=all");
	if (kind == LIMIT_DEADLOCKS)
		explain_shared_locks(result, input->unfiltered);
	if (input->scope && input->scope->not_found)
		check_explain_absence(result, input->scope);
	uncertainty_list_gaps(input->unfiltered, &lock_wait_metric, result->reasons);
	return result->reasons->len ? OUTCOME_UNKNOWN : OUTCOME_PASS;
}
