/*
 * A plan says where a recording's events go and how long they are kept. `weft record` passes it to
 * the collector as text, on the command line.
 */
#pragma once

#include <stdint.h>

#include "analysis/error.h"

/* A member that does not apply is NULL or 0. */
typedef struct {
	char *session;
	bool is_user_session; /* The user made the session, and keeps it. */
	char *folder;
	char *url;
	char *on_snapshot; /* A shell command. */
	/*
	 * The drop-in processes to trace, each by its pid in its own namespace. If this is NULL,
	 * the session takes its events from the collector.
	 */
	char **pids;
	char **excluded; /* The names of weft's events that stay disabled. */
	char **events;   /* Patterns for the application's own events, which are recorded too. */
	char **planner_options; /* Those that name functions; see planner.h. */

	uint64_t flight_bytes; /* The flight recorder's buffer for each CPU. */
	/* The next four are --snapshot-on-wait, --rotate-size, --rotate-time and --max-size. */
	uint64_t wait_limit_ns;
	uint64_t rotate_bytes;
	uint64_t rotate_ns;
	uint64_t disk_bytes;
	uint64_t min_wait_ns;
} Plan;

/* A flight recorder with a relay does not stream. It only sends its snapshots. */
static inline bool plan_streams(const Plan *plan)
{
	return plan->url && !plan->flight_bytes;
}

static inline bool plan_rotates(const Plan *plan)
{
	return plan->rotate_bytes || plan->rotate_ns;
}

/* Returns the disk space for a trace's folders, its metadata and each CPU's last packet. */
uint64_t plan_empty_trace_size(void);

/* Returns the most disk space that one snapshot can take. */
uint64_t plan_snapshot_size(uint64_t flight_bytes);

char *plan_format(const Plan *plan);
bool plan_parse(const char *text, Plan *plan);
void plan_clear(Plan *plan);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Plan, plan_clear)
