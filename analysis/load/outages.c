#include "analysis/load/outages.h"

#include <inttypes.h>

#include "analysis/profile/wall-clock.h"
#include "analysis/writer/format.h"

static bool is_new(Outages *outages, const Event *event, uint64_t began)
{
	if (!outages->seen)
		outages->seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return g_hash_table_add(outages->seen,
				g_strdup_printf("%" PRIu64 "%s", began, event->host));
}

void outages_add_event(Outages *outages, const Profile *profile, const Event *event)
{
	uint64_t began = event_number(event, "began");
	uint64_t ended = MAX(event_number(event, "time"), began);
	uint64_t snapshots = event_number(event, "snapshots");
	int64_t ended_ns = (int64_t)((uint64_t)event->origin_ns + ended);

	if (!is_new(outages, event, began))
		return;
	/* The gap lies before all that is left of the trace. */
	if (!snapshots && (!profile->processes->len || ended_ns <= profile->began_ns))
		return;

	g_autofree char *range =
		wall_clock_format_range((int64_t)((uint64_t)event->origin_ns + began), ended_ns);
	g_autofree char *duration = format_duration(ended - began);

	if (snapshots)
		examples_add(
			&outages->unsent_snapshots,
			g_strdup_printf("%" PRIu64 " on %s (%s)", snapshots, event->host, range));
	else
		examples_add(&outages->gaps,
			     g_strdup_printf("%s on %s (%s)", duration, event->host, range));
}

bool outages_describe(Outages *outages, Profile *profile)
{
	bool has_gap = outages->gaps.count;

	g_clear_pointer(&outages->seen, g_hash_table_unref);
	profile_note_examples(
		profile, &outages->gaps, "relay-outage", true, "the relay was out of reach for ",
		": the trace lacks that time, and the moments before it until the outage was noticed");
	profile_note_examples(profile, &outages->unsent_snapshots, "snapshots-unsent", false,
			      "earlier snapshots did not reach the relay: ",
			      "; look in the recording's folder there");
	return has_gap;
}
