/* Where a recording's events go and how long they are kept: all that the collector is told. */
#pragma once

#include <stdint.h>

#include "analysis/error.h"

/* Members that are not wanted are NULL or 0. */
typedef struct {
	char *session;
	bool is_user_session; /* The user made the session, and keeps it. */
	char *folder;
	char *url;
	char **pids; /* Drop-in processes to trace, as they know themselves; else the collector. */
	char **excluded; /* Events of weft's to leave off. */

	uint64_t flight_bytes; /* For each CPU. */
	uint64_t wait_limit_ns;
	uint64_t rotate_bytes;
	uint64_t rotate_ns;
	uint64_t disk_bytes;
} Plan;

static inline bool plan_rotates(const Plan *plan)
{
	return plan->rotate_bytes || plan->rotate_ns;
}

/* What a trace takes on the disk beside its events: folders, metadata, and each CPU's last packet.
 */
uint64_t plan_empty_trace_size(void);

/* The most that a snapshot takes on the disk. */
uint64_t plan_snapshot_size(uint64_t flight_bytes);

char *plan_format(const Plan *plan);
bool plan_parse(const char *text, Plan *plan);
void plan_clear(Plan *plan);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Plan, plan_clear)
