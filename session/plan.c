#include "session/plan.h"

#include "session/channel.h"

#define PLAN_FORMAT "(sbm^aymsm^aym^asm^asm^asm^astttttt)"
#define PLAN_TYPE "(sbmaymsmaymasmasmasmastttttt)"

#define TRACE_OVERHEAD (64 << 10)
#define STREAM_OVERHEAD (8 << 10)

uint64_t plan_empty_trace_size(void)
{
	return TRACE_OVERHEAD + channel_cpu_count() * STREAM_OVERHEAD;
}

uint64_t plan_snapshot_size(uint64_t flight_bytes)
{
	return (channel_cpu_count() << g_bit_storage(flight_bytes - 1)) + plan_empty_trace_size();
}

char *plan_format(const Plan *plan)
{
	g_autoptr(GVariant) value = g_variant_ref_sink(g_variant_new(
		PLAN_FORMAT, plan->session, plan->is_user_session, plan->folder, plan->url,
		plan->on_snapshot, plan->pids, plan->excluded, plan->events, plan->planner_options,
		plan->flight_bytes, plan->wait_limit_ns, plan->rotate_bytes, plan->rotate_ns,
		plan->disk_bytes, plan->min_wait_ns));

	return g_variant_print(value, false);
}

bool plan_parse(const char *text, Plan *plan)
{
	g_autoptr(GVariant) value =
		g_variant_parse(G_VARIANT_TYPE(PLAN_TYPE), text, NULL, NULL, NULL);
	gboolean is_user_session;

	if (!value)
		return false;
	g_variant_get(value, PLAN_FORMAT, &plan->session, &is_user_session, &plan->folder,
		      &plan->url, &plan->on_snapshot, &plan->pids, &plan->excluded, &plan->events,
		      &plan->planner_options, &plan->flight_bytes, &plan->wait_limit_ns,
		      &plan->rotate_bytes, &plan->rotate_ns, &plan->disk_bytes, &plan->min_wait_ns);
	plan->is_user_session = is_user_session;
	return true;
}

void plan_clear(Plan *plan)
{
	g_free(plan->session);
	g_free(plan->folder);
	g_free(plan->url);
	g_free(plan->on_snapshot);
	g_strfreev(plan->pids);
	g_strfreev(plan->excluded);
	g_strfreev(plan->events);
	g_strfreev(plan->planner_options);
}
