#include "collector/triggers.h"

#include <stdlib.h>

#include "collector/problems.h"
#include "os/exit-signal.h"
#include "session/protocol.h"

#define DEADLOCK_CHECK_INTERVAL_NS (200 * NS_PER_MS)

/* Workers often crash together, and one snapshot shows all of them. */
#define CRASH_INTERVAL_NS NS_PER_S

/* A program that stalls all the time gets a burst of snapshots, and then one in each interval. */
#define WAIT_SNAPSHOTS_BURST 32
#define WAIT_INTERVAL_S 5

/*
 * Naming the functions needs libdw and takes time, so `weft report` does it from the trace so far.
 */
static void show_deadlocks(const Triggers *triggers, const char *folder)
{
	const char *argv[] = {
		triggers->weft, "report", "deadlocks", "--brief", "-i", folder, NULL
	};

	g_spawn_async_with_pipes_and_fds(NULL, argv, NULL, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL,
					 -1, COLLECTOR_NOTICE_FD, -1, NULL, NULL, 0, NULL, NULL,
					 NULL, NULL, NULL);
}

static void report_snapshot(const char *name, const char *problem, void *data)
{
	const Triggers *triggers = data;
	g_autofree char *folder = realpath(triggers->plan->folder, NULL);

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
	const Triggers *triggers = data;
	g_autofree char *folder =
		name ? g_build_filename(triggers->plan->folder, name, NULL) : NULL;

	report_snapshot(name, problem, data);
	if (folder)
		show_deadlocks(triggers, folder);
}

static void take_snapshot(Triggers *triggers, const char *reason, SnapshotWritten *written)
{
	piece_writer_snapshot(triggers->piece_writer, reason, written, triggers);
	stalls_note_snapshot(triggers->stalls);
}

static void check_deadlocks(Triggers *triggers)
{
	if (!process_table_finds_deadlock(triggers->processes))
		return;
	if (triggers->plan->flight_bytes)
		take_snapshot(triggers, "deadlock", report_deadlock_snapshot);
	else if (triggers->plan->folder)
		show_deadlocks(triggers, triggers->plan->folder);
	else
		notice_print(
			"threads are deadlocked; 'weft report deadlocks' on the trace names them");
}

/* A snapshot over the rate limit is skipped. If it were delayed, the wait might be overwritten. */
static void check_stalls(Triggers *triggers, uint64_t now)
{
	uint64_t used_until =
		MAX(triggers->wait_budget_used_until, now) + WAIT_INTERVAL_S * NS_PER_S;

	if (!stalls_want_snapshot(triggers->stalls))
		return;
	if (used_until <= now + WAIT_SNAPSHOTS_BURST * WAIT_INTERVAL_S * NS_PER_S) {
		triggers->wait_budget_used_until = used_until;
		take_snapshot(triggers, "wait", report_snapshot);
	} else if (!triggers->skipped_wait) {
		triggers->skipped_wait = true;
		notice_print(
			"long waits are so frequent that only one in %d s gets a snapshot; raise --snapshot-on-wait",
			WAIT_INTERVAL_S);
	}
}

void triggers_note_exit(Triggers *triggers, int number)
{
	triggers->crashed |= exit_signal_is_crash(number);
}

void triggers_check(Triggers *triggers, bool last)
{
	uint64_t now = clock_monotonic_ns();

	if (now >= triggers->next_deadlock_check) {
		triggers->next_deadlock_check = now + DEADLOCK_CHECK_INTERVAL_NS;
		check_deadlocks(triggers);
	}
	triggers->crashed |=
		exit_signal_is_crash(process_table_take_fatal_signal(triggers->processes));
	if (!triggers->plan->flight_bytes)
		return;
	if (triggers->crashed && (last || now >= triggers->next_crash_snapshot)) {
		triggers->crashed = false;
		triggers->next_crash_snapshot = now + CRASH_INTERVAL_NS;
		take_snapshot(triggers, "crash", report_snapshot);
	}
	check_stalls(triggers, now);
}
