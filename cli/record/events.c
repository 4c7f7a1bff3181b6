#include "cli/record/events.h"

#include <lttng/constant.h>

#include "analysis/trace/event.h"
#include "cli/options/options.h"
#include "weft/clock.h"

/* Half of a flight recorder goes to the application's events, and weft's own need 2 MiB. */
#define FLIGHT_BYTES_MIN (4 << 20)

/* In the drop-in, enabling one of these would change what weft records. */
static bool covers_other_events(const char *pattern)
{
	g_autofree char *start = g_strndup(pattern, strcspn(pattern, "*"));

	return !event_is_from_application(start) ||
	       (strchr(pattern, '*') &&
		(g_str_has_prefix("weft:", start) || g_str_has_prefix("lttng_ust_", start)));
}

static bool add_pattern(GPtrArray *patterns, const char *given, GError **error)
{
	/* A provider's name stands for all of its events. */
	g_autofree char *pattern = g_strconcat(given, strpbrk(given, ":*") ? "" : ":*", NULL);

	if (!*given || !g_str_is_ascii(given) || strpbrk(given, " \t=") ||
	    strlen(pattern) >= LTTNG_SYMBOL_NAME_LEN)
		return fail_usage(error,
				  "--events takes names such as 'shop:*' or shop:begin, not '%s'",
				  given);
	if (covers_other_events(pattern))
		return fail_usage(
			error,
			"--events='%s' would cover weft's or LTTng's own events; begin it with "
			"the application's provider, as in 'shop:*'",
			given);
	if (!g_ptr_array_find_with_equal_func(patterns, pattern, g_str_equal, NULL))
		g_ptr_array_add(patterns, g_steal_pointer(&pattern));
	return true;
}

static bool check_plan(const Plan *plan, GError **error)
{
	if (plan->flight_bytes && plan->flight_bytes < FLIGHT_BYTES_MIN)
		return fail_usage(error, "with --events, the flight recorder needs at least 4MiB");
	/* LTTng cannot rotate faster, and dividing its chunks would lose the application's events.
	 */
	return !plan->rotate_ns || plan->rotate_ns >= NS_PER_S ||
	       fail_usage(error, "with --events, --rotate-time needs at least 1s");
}

/* ROS 2's setup scripts set this variable. */
static bool wants_ros_callbacks(const Plan *plan)
{
	return g_strcmp0(g_getenv("ROS_VERSION"), "2") == 0 && !plan->is_user_session &&
	       check_plan(plan, NULL);
}

bool events_plan(Plan *plan, char **values, GError **error)
{
	g_autoptr(GPtrArray) patterns = g_ptr_array_new_with_free_func(g_free);
	char *ros[] = { "ros2:callback_start,ros2:callback_end,ros2:rclcpp_callback_register",
			NULL };

	if (!values && !wants_ros_callbacks(plan))
		return true;
	for (char **value = values ?: ros; *value; value++) {
		g_auto(GStrv) names = g_strsplit(**value ? *value : " ", ",", -1);

		for (char **name = names; *name; name++) {
			if (!add_pattern(patterns, g_strstrip(*name), error))
				return false;
		}
	}
	g_ptr_array_add(patterns, NULL);
	plan->events = (char **)g_ptr_array_free(g_steal_pointer(&patterns), false);
	return check_plan(plan, error);
}
