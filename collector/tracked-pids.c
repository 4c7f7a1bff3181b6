#include "collector/tracked-pids.h"

#include <unistd.h>

#include "collector/problems.h"
#include "session/daemon.h"
#include "session/tracker.h"

static struct {
	const Plan *plan;
	GHashTable *inner_pids; /* By pid. It is NULL if nothing is to be tracked. */
} tracked;

void tracked_pids_init(const Plan *plan)
{
	tracked.plan = plan;
	if (plan->events && !plan->is_user_session && !plan->pids)
		tracked.inner_pids = g_hash_table_new(NULL, NULL);
}

static int call_for_pid(DaemonCall *call, pid_t inner_pid)
{
	g_autofree char *text = g_strdup_printf("%d", inner_pid);
	Plan plan = { .session = tracked.plan->session, .pids = (char *[]){ text, NULL } };

	return daemon_call(call, &plan);
}

void tracked_pids_add(pid_t pid, pid_t inner_pid)
{
	if (!tracked.inner_pids || inner_pid <= 0 ||
	    !g_hash_table_insert(tracked.inner_pids, GINT_TO_POINTER(pid),
				 GINT_TO_POINTER(inner_pid)))
		return;

	int result = call_for_pid(tracker_add, inner_pid);

	if (result >= 0)
		return;
	problems_add(
		PROBLEM_DAEMON,
		"LTTng did not take process %d, so the application's own events from then on are "
		"missing: %s",
		pid, daemon_strerror(result));
	/* Each further call might hold up the drain for seconds. */
	g_clear_pointer(&tracked.inner_pids, g_hash_table_unref);
}

static gboolean has_inner_pid(G_GNUC_UNUSED void *pid, void *inner_pid, void *wanted)
{
	return inner_pid == wanted;
}

void tracked_pids_remove(pid_t pid)
{
	void *inner_pid;

	if (!tracked.inner_pids ||
	    !g_hash_table_steal_extended(tracked.inner_pids, GINT_TO_POINTER(pid), NULL,
					 &inner_pid))
		return;
	/* A process in another namespace may have the same number, and so may the collector. */
	if (GPOINTER_TO_INT(inner_pid) != getpid() &&
	    !g_hash_table_find(tracked.inner_pids, has_inner_pid, inner_pid))
		call_for_pid(tracker_remove, GPOINTER_TO_INT(inner_pid));
}
