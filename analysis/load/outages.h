/* Turns the collector's weft:outage events into notes on what did not reach the relay. */
#pragma once

#include "analysis/profile/profile.h"
#include "analysis/trace/event.h"

/* A zeroed struct means that there was none. */
typedef struct {
	GHashTable *seen; /* The collector repeats its events. */
	Examples gaps;
	Examples unsent_snapshots;
} Outages;

void outages_add_event(Outages *outages, const Profile *profile, const Event *event);

/* Adds the notes, and empties @outages. Returns whether one has left a gap in the trace. */
bool outages_describe(Outages *outages, Profile *profile);
