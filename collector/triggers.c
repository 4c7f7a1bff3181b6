#include "collector/triggers.h"

#include <stdlib.h>

#include "collector/patch-notes.h"
#include "collector/piece-writer.h"
#include "collector/problems.h"
#include "collector/process-table.h"
#include "collector/stalls.h"
#include "os/exit-signal.h"
#include "session/protocol.h"

#define DEADLOCK_CHECK_INTERVAL_NS (200 * NS_PER_MS)

/* Workers often crash together, and one snapshot shows all of them. */
#define CRASH_INTERVAL_NS NS_PER_S

/* A program that stalls all the time gets a burst of snapshots, and then one in each interval. */
#define WAIT_SNAPSHOTS_BURST 32
#define WAIT_INTERVAL_S 5

static struct {
	const Plan *plan;
	const char *weft;
	uint64_t next_deadlock_check;
	uint64_t next_crash_snapshot;
	/* Each snapshot of a wait moves this time forward, which limits their rate. */
	uint64_t wait_budget_used_until;
	bool skipped_wait;
	bool crashed;
	bool has_long_call;
} triggers;

void triggers_init(const Plan *plan, const char *weft)
{
	triggers.plan = plan;
	triggers.weft = weft;
}

/* Naming the functions needs libdw and time, so `weft report` does it from the trace so far. */
static void show_deadlocks(const char *folder)
{
	const char *argv[] = {
		triggers.weft, "report", "deadlocks", "--brief", "-i", folder, NULL
	};

	g_spawn_async_with_pipes_and_fds(NULL, argv, NULL, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL,
					 -1, COLLECTOR_NOTICE_FD, -1, NULL, NULL, 0, NULL, NULL,
					 NULL, NULL, NULL);
}

static void report_snapshot(const char *name, const char *problem, void *unused G_GNUC_UNUSED)
{
	g_autofree char *folder = realpath(triggers.plan->folder, NULL);

	if (name && folder)
		notice_print("wrote the snapshot %s/%s%s%s", folder, name, problem ? ", but " : "",
			     problem ? problem : "");
	else if (!name && problems_contain(PROBLEM_PIECE))
		notice_print("%s", problem);
	else if (!name)
		problems_add(PROBLEM_PIECE, "%s", problem);
}

static void report_deadlock_snapshot(const char *name, const char *problem, void *data)
{
	g_autofree char *folder = name ? g_build_filename(triggers.plan->folder, name, NULL) : NULL;

	report_snapshot(name, problem, data);
	if (folder)
		show_deadlocks(folder);
}

static void take_snapshot(const char *reason, SnapshotWritten *written)
{
	piece_writer_snapshot(reason, written, NULL);
	stalls_note_snapshot();
}

static void check_deadlocks(void)
{
	if (!process_table_finds_deadlock())
		return;
	if (triggers.plan->flight_bytes)
		take_snapshot("deadlock", report_deadlock_snapshot);
	else if (triggers.plan->folder)
		show_deadlocks(triggers.plan->folder);
	else
		notice_print(
			"threads are deadlocked; 'weft report deadlocks' on the trace names them");
}

/* A snapshot over the rate limit is skipped. If it were delayed, the wait might be overwritten. */
static void check_stalls(uint64_t now)
{
	uint64_t used_until =
		MAX(triggers.wait_budget_used_until, now) + WAIT_INTERVAL_S * NS_PER_S;
	const char *reason = stalls_want_snapshot()   ? "wait"
			     : triggers.has_long_call ? "call"
						      : NULL;

	triggers.has_long_call = false;
	if (!reason)
		return;
	if (used_until <= now + WAIT_SNAPSHOTS_BURST * WAIT_INTERVAL_S * NS_PER_S) {
		triggers.wait_budget_used_until = used_until;
		take_snapshot(reason, report_snapshot);
	} else if (!triggers.skipped_wait) {
		triggers.skipped_wait = true;
		notice_print(
			"long %ss are so frequent that only one in %d s gets a snapshot; raise --snapshot-on-%s",
			reason, WAIT_INTERVAL_S, reason);
	}
}

void triggers_note_long_call(void)
{
	triggers.has_long_call = true;
}

void triggers_note_exit(int number)
{
	triggers.crashed |= exit_signal_is_crash(number);
}

void triggers_check(bool last)
{
	uint64_t now = clock_monotonic_ns();

	if (now >= triggers.next_deadlock_check) {
		triggers.next_deadlock_check = now + DEADLOCK_CHECK_INTERVAL_NS;
		check_deadlocks();
		patch_notes_check();
	}
	triggers_note_exit(process_table_take_fatal_signal());
	if (!triggers.plan->flight_bytes)
		return;
	if (triggers.crashed && (last || now >= triggers.next_crash_snapshot)) {
		triggers.crashed = false;
		triggers.next_crash_snapshot = now + CRASH_INTERVAL_NS;
		take_snapshot("crash", report_snapshot);
	}
	check_stalls(now);
}
