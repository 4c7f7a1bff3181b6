/*
 * The result of the spans subject: how long the application's own spans took, and what became of
 * each of its events. The spans themselves are in the activity store.
 */
#pragma once

#include "analysis/latency/latency.h"

/* The name of the rule that pairs ROS 2's callbacks. Each callback has a row of its own. */
#define SPAN_ROS_CALLBACKS "ros2:callback"

#define SPAN_VTID_CURE \
	"run 'lttng add-context -u -t vpid -t vtid' before the session starts, and record again"

/* The selected spans of one name. */
typedef struct {
	Latency latency; /* It comes first, so that either pointer gives the other. */
	GHashTable *host_counts;
} SpanRow;

/* What became of the events of the rules with one name, whatever the selection. */
typedef struct {
	const char *name;
	uint64_t paired;
	uint64_t moved; /* Those of the paired that another thread ended. */
	uint64_t without_end;
	uint64_t without_begin;
	uint64_t across_gap; /* They are left out, because their events may not belong together. */
	Span first_without_end;
	bool is_selected; /* --under names it, or some of its spans. */
} SpanPairing;

typedef struct {
	const char *name;
	uint64_t count;
} EventCount;

typedef struct {
	GPtrArray *rows;     /* Of SpanRow, the longest in total first. */
	GPtrArray *pairings; /* Of SpanPairing. */
	GPtrArray *events;   /* Of EventCount, for each of the application's events in the trace. */
	uint64_t without_thread; /* The events that lack the vtid context. */
	uint64_t unnamed_callbacks;
	uint64_t dropped;
	bool has_uncounted_drops;
	char *missing; /* Says which event of --span the trace lacks, or is NULL. */
	/* The rest is the selection, as the images applied it. */
	int64_t from_ns;
	int64_t to_ns;
	bool has_other_processes;
} SpansProfile;

extern const Subject spans_subject;
extern const Report spans_report;

/* Every profile has one. */
static inline SpansProfile *spans_profile(const Profile *profile)
{
	return profile_result(profile, &spans_subject);
}

static inline uint64_t span_row_count_on_host(const SpanRow *row, const Host *host)
{
	return GPOINTER_TO_SIZE(g_hash_table_lookup(row->host_counts, host->name));
}

/* Returns the row with the most spans, or NULL. */
const SpanRow *spans_most_frequent(const Profile *profile);

void spans_write_json(struct JsonWriter *out, struct json_object *root);
