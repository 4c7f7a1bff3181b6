#include "analysis/subjects/locks/lock-profile.h"

static void add_detail(const GPtrArray *rows, const DetailKind *kind)
{
	for_each_item(const LockRow *, row, rows) {
		for_each_item(const HolderRow *, holder, row->holders)
			g_array_append_vals(holder->details, &(HolderDetail){ kind, NULL }, 1);
	}
}

void lock_profile_add_detail(const LockProfile *locks, const DetailKind *kind)
{
	add_detail(locks->locks, kind);
	add_detail(locks->waits, kind);
}

void **holder_row_detail(const HolderRow *holder, const DetailKind *kind)
{
	HolderDetail *detail = &g_array_index(holder->details, HolderDetail, 0);

	while (detail->kind != kind)
		detail++;
	return &detail->data;
}

bool lock_row_has_process(const LockRow *row, const Process *process)
{
	for_each_item(const LockPart *, part, row->parts) {
		if (part->process == process)
			return true;
	}
	return false;
}

const Stack *holder_row_site(const HolderRow *holder)
{
	const Stack *site = holder->acquired_at;

	return site && (site == holder->stack || !site->frames[stack_first_own(site)]->is_system)
		       ? site
		       : NULL;
}

const char *cause_kind_name(CauseKind kind)
{
	static const char *const names[] = {
		[CAUSE_THREAD] = "thread",   [CAUSE_WAKE_UP] = "wake-up",   [CAUSE_WEFT] = "weft",
		[CAUSE_UNKNOWN] = "unknown", [CAUSE_TIME_OUT] = "time-out",
	};

	return names[kind];
}

const char *release_name(Release release)
{
	static const char *const names[] = {
		[RELEASE_BY_HOLDER] = "holder",
		[RELEASE_BY_OTHER_THREAD] = "other-thread",
		[RELEASE_BY_DEATH] = "death",
	};

	return names[release];
}

const char *deadlock_kind_name(DeadlockKind kind)
{
	static const char *const kinds[] = {
		[DEADLOCK_CYCLE] = "cycle",
		[DEADLOCK_SELF] = "self",
		[DEADLOCK_EXITED] = "exited",
		[DEADLOCK_FORKED] = "forked",
	};

	return kinds[kind];
}

const char *verdict_name(Verdict verdict)
{
	static const char *const verdicts[] = {
		[VERDICT_POSSIBLE] = "possible",     [VERDICT_SINGLE_THREAD] = "single-thread",
		[VERDICT_OUTER_LOCK] = "outer-lock", [VERDICT_READERS] = "readers",
		[VERDICT_TRY_LOCK] = "try-lock",
	};

	return verdicts[verdict];
}
