#include "session/tracker.h"

#include <lttng/lttng.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct lttng_process_attr_tracker_handle Tracker;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tracker, lttng_process_attr_tracker_handle_destroy)

static GArray *remembered; /* Of pid_t. */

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
	if (result == 0)
		result = tracker_add(plan);
	/* The collector itself reports the relay's outages. */
	if (result == 0 && plan->url)
		result = add(tracker, getpid());
	for (unsigned i = 0; result == 0 && remembered && i < remembered->len; i++)
		result = add(tracker, g_array_index(remembered, pid_t, i));
	return result;
}

int tracker_remember(const Plan *plan)
{
	g_autoptr(Tracker) tracker = NULL;
	const struct lttng_process_attr_values *values;
	unsigned count = 0;
	int result = find(plan, &tracker);

	if (result < 0 ||
	    lttng_process_attr_tracker_handle_get_inclusion_set(tracker, &values) != 0 ||
	    lttng_process_attr_values_get_count(values, &count) != 0)
		return -LTTNG_ERR_UNK;
	if (!remembered)
		remembered = g_array_new(false, true, sizeof(pid_t));
	g_array_set_size(remembered, count);
	for (unsigned i = 0; i < count; i++)
		lttng_process_attr_values_get_pid_at_index(values, i,
							   &g_array_index(remembered, pid_t, i));
	return 0;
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
