#include "cli/collector/alarms.h"

#include <stdio.h>

#include "cli/collector/death.h"
#include "cli/collector/protocol.h"

#define SEARCH_INTERVAL_NS (200 * NS_PER_MS)

/* Long waits and crashing workers come in crowds, and one snapshot shows many. */
#define WAIT_INTERVAL_NS (5 * NS_PER_S)
#define CRASH_INTERVAL_NS NS_PER_S

/* Naming the threads takes libdw and a while, so `weft report` does it, from the trace so far. */
static void show_deadlocks(const Alarms *alarms, const char *folder)
{
	const char *argv[] = { alarms->weft, "report", "deadlocks", "--brief", "-i", folder, NULL };

	g_spawn_async_with_pipes_and_fds(NULL, argv, NULL, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL,
					 -1, COLLECTOR_NOTICES, -1, NULL, NULL, 0, NULL, NULL, NULL,
					 NULL, NULL);
}

static void announce(const char *name, const GError *error, void *data)
{
	const Alarms *alarms = data;

	if (name)
		dprintf(COLLECTOR_NOTICES, "weft: wrote the snapshot %s/%s\n", alarms->plan->folder,
			name);
	else
		dprintf(COLLECTOR_NOTICES, "weft: %s\n", error->message);
}

static void announce_deadlock(const char *name, const GError *error, void *data)
{
	const Alarms *alarms = data;
	g_autofree char *folder = name ? g_build_filename(alarms->plan->folder, name, NULL) : NULL;

	announce(name, error, data);
	if (folder)
		show_deadlocks(alarms, folder);
}

static void take_snapshot(Alarms *alarms, const char *reason, SnapshotWritten *written)
{
	keeper_snapshot(alarms->keeper, reason, written, alarms);
	alarms->last_snapshot = clock_monotonic_ns();
	alarms->long_waits_shown = roster_last_long_wait(alarms->roster);
	alarms->crashed = false;
}

static void look_for_deadlock(Alarms *alarms)
{
	if (!roster_finds_deadlock(alarms->roster))
		return;
	if (alarms->plan->flight_bytes)
		take_snapshot(alarms, "deadlock", announce_deadlock);
	else if (alarms->plan->folder)
		show_deadlocks(alarms, alarms->plan->folder);
	else
		dprintf(COLLECTOR_NOTICES,
			"weft: threads are deadlocked; 'weft report deadlocks' on the trace names them\n");
}

void alarms_note_death(Alarms *alarms, int number)
{
	alarms->crashed |= death_is_crash(number);
}

void alarms_check(Alarms *alarms, bool last)
{
	uint64_t now = clock_monotonic_ns();

	if (now >= alarms->next_search) {
		alarms->next_search = now + SEARCH_INTERVAL_NS;
		look_for_deadlock(alarms);
	}
	alarms->crashed |= death_is_crash(roster_take_fatal_signal(alarms->roster));

	uint64_t interval = alarms->crashed ? CRASH_INTERVAL_NS : WAIT_INTERVAL_NS;

	if (!alarms->plan->flight_bytes ||
	    (!last && alarms->last_snapshot && now < alarms->last_snapshot + interval))
		return;
	if (alarms->crashed)
		take_snapshot(alarms, "crash", announce);
	else if (roster_last_long_wait(alarms->roster) > alarms->long_waits_shown)
		take_snapshot(alarms, "wait", announce);
}
