#include "collector/triggers.h"

#include <stdlib.h>

#include "collector/problems.h"
#include "os/exit-signal.h"
#include "session/protocol.h"

#define SEARCH_INTERVAL_NS (200 * NS_PER_MS)

/* Crashing workers come in crowds, and one snapshot shows many. */
#define CRASH_INTERVAL_NS NS_PER_S

/* A program that stalls all the time gets this many snapshots at once, and then one in each
 * interval. */
#define WAIT_SNAPSHOTS_BURST 32
#define WAIT_INTERVAL_S 5

/* Naming the threads takes libdw and a while, so `weft report` does it, from the trace so far. */
static void show_deadlocks(const Triggers *alarms, const char *folder)
{
	const char *argv[] = { alarms->weft, "report", "deadlocks", "--brief", "-i", folder, NULL };

	g_spawn_async_with_pipes_and_fds(NULL, argv, NULL, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL,
					 -1, COLLECTOR_NOTICE_FD, -1, NULL, NULL, 0, NULL, NULL,
					 NULL, NULL, NULL);
}

static void announce(const char *name, const char *trouble, void *data)
{
	const Triggers *alarms = data;
	g_autofree char *folder = realpath(alarms->plan->folder, NULL);

	if (name && folder)
		notice_print("wrote the snapshot %s/%s%s%s", folder, name, trouble ? ", but " : "",
			     trouble ? trouble : "");
	else if (!name && problems_contain(PROBLEM_PIECE))
		notice_print("%s", trouble);
	else if (!name)
		problems_add(PROBLEM_PIECE, "%s", trouble);
}

static void announce_deadlock(const char *name, const char *trouble, void *data)
{
	const Triggers *alarms = data;
	g_autofree char *folder = name ? g_build_filename(alarms->plan->folder, name, NULL) : NULL;

	announce(name, trouble, data);
	if (folder)
		show_deadlocks(alarms, folder);
}

static void take_snapshot(Triggers *alarms, const char *reason, SnapshotWritten *written)
{
	piece_writer_snapshot(alarms->keeper, reason, written, alarms);
	stalls_note_snapshot(alarms->stalls);
}

static void look_for_deadlock(Triggers *alarms)
{
	if (!process_table_finds_deadlock(alarms->roster))
		return;
	if (alarms->plan->flight_bytes)
		take_snapshot(alarms, "deadlock", announce_deadlock);
	else if (alarms->plan->folder)
		show_deadlocks(alarms, alarms->plan->folder);
	else
		notice_print(
			"threads are deadlocked; 'weft report deadlocks' on the trace names them");
}

/* A snapshot that came later might no longer hold the wait, so it is now or never. */
static void look_for_stall(Triggers *alarms, uint64_t now)
{
	uint64_t spent = MAX(alarms->wait_snapshots_spent, now) + WAIT_INTERVAL_S * NS_PER_S;

	if (!stalls_want_snapshot(alarms->stalls))
		return;
	if (spent <= now + WAIT_SNAPSHOTS_BURST * WAIT_INTERVAL_S * NS_PER_S) {
		alarms->wait_snapshots_spent = spent;
		take_snapshot(alarms, "wait", announce);
	} else if (!alarms->skipped_wait) {
		alarms->skipped_wait = true;
		notice_print(
			"long waits are so frequent that only one in %d s gets a snapshot; raise --snapshot-on-wait",
			WAIT_INTERVAL_S);
	}
}

void triggers_note_exit(Triggers *alarms, int number)
{
	alarms->crashed |= exit_signal_is_crash(number);
}

void triggers_check(Triggers *alarms, bool last)
{
	uint64_t now = clock_monotonic_ns();

	if (now >= alarms->next_search) {
		alarms->next_search = now + SEARCH_INTERVAL_NS;
		look_for_deadlock(alarms);
	}
	alarms->crashed |= exit_signal_is_crash(process_table_take_fatal_signal(alarms->roster));
	if (!alarms->plan->flight_bytes)
		return;
	if (alarms->crashed && (last || now >= alarms->next_crash_snapshot)) {
		alarms->crashed = false;
		alarms->next_crash_snapshot = now + CRASH_INTERVAL_NS;
		take_snapshot(alarms, "crash", announce);
	}
	look_for_stall(alarms, now);
}
