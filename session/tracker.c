#include "session/tracker.h"

#include <lttng/lttng.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct lttng_process_attr_tracker_handle Tracker;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tracker, lttng_process_attr_tracker_handle_destroy)

static int find(const Plan *plan, Tracker **tracker)
{
	int code = lttng_session_get_tracker_handle(plan->session, LTTNG_DOMAIN_UST,
						    LTTNG_PROCESS_ATTR_VIRTUAL_PROCESS_ID, tracker);

	return code == LTTNG_OK ? 0 : -code;
}

static int add(Tracker *tracker, pid_t pid)
{
	return lttng_process_attr_virtual_process_id_tracker_handle_add_pid(tracker, pid) >= 0
		       ? 0
		       : -LTTNG_ERR_UNK;
}

int tracker_add(const Plan *plan)
{
	g_autoptr(Tracker) tracker = NULL;
	int result = find(plan, &tracker);

	/* When weft has started the program, the collector emits the events of every process. */
	if (result == 0 && !plan->pids)
		return add(tracker, getpid());
	for (char **pid = plan->pids; result == 0 && *pid; pid++)
		result = add(tracker, (pid_t)strtol(*pid, NULL, 10));
	return result;
}

int tracker_start(const Plan *plan)
{
	g_autoptr(Tracker) tracker = NULL;
	int result = find(plan, &tracker);

	if (result == 0 && lttng_process_attr_tracker_handle_set_tracking_policy(
				   tracker, LTTNG_TRACKING_POLICY_INCLUDE_SET) != 0)
		return -LTTNG_ERR_UNK;
	return result < 0 ? result : tracker_add(plan);
}

int tracker_remove(const Plan *plan)
{
	g_autoptr(Tracker) tracker = NULL;
	int result = find(plan, &tracker);

	for (char **pid = plan->pids; result == 0 && *pid; pid++)
		lttng_process_attr_virtual_process_id_tracker_handle_remove_pid(
			tracker, (pid_t)strtol(*pid, NULL, 10));
	return result;
}
