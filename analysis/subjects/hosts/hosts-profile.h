/*
 * The result of the hosts subject: how the hosts of one service compare.
 *
 * A total is highest on the busiest host, and so says nothing of its health. The hosts are
 * therefore compared by rate, which is a cost for each unit of work, and by the length of their
 * holds. The work is the most frequent span if the trace has spans, and otherwise CPU time.
 */
#pragma once

#include "analysis/subjects/locks/holder-activity.h"
#include "analysis/writer/json-writer.h"

typedef enum {
	COST_LOCK_WAIT,
	COST_IO,
	COST_CPU, /* It has a rate only if the work is spans. */
	COST_ALLOCATION,
	COSTS
} HostCost;

typedef struct HostRow HostRow;

/* The holds of one lock by one function on one host, during which some thread waited. */
typedef struct {
	const HostRow *host;
	const char *lock;
	const Stack *stack; /* One of the function's stacks. */
	uint64_t caused_ns;
	uint64_t held_ns;
	/*
	 * Each hold from when it was first waited for. The time in which the holder itself waited
	 * for a CPU or for another lock is left out, because that grows with the load.
	 */
	Histogram lengths;
	uint64_t median_ns;
	GArray *activities; /* Of HolderActivityRow: what it did in that time, the longest first. */
} HostHolder;

/* One function's holds of one lock. */
typedef struct {
	GPtrArray *hosts; /* Of HostHolder, the longest median first. */
	uint64_t caused_ns;
} HolderByHost;

/* Something that sets a host apart. */
typedef struct {
	bool is_hold;  /* It is the median of @holder. Otherwise it is the rate of @cost. */
	HostCost cost; /* For a hold it is COST_LOCK_WAIT. */
	double value;
	double usual;             /* The median of the hosts that it was compared with. */
	uint64_t excess;          /* How much of the host's cost it accounts for. */
	const HostHolder *holder; /* It is NULL unless the cost is COST_LOCK_WAIT. */
	const Stack *stack;       /* Where most of the cost is, or NULL. */
} Oddity;

struct HostRow {
	const Host *host;
	uint64_t duration_ns; /* The selected part of the time for which it was recorded. */
	double work;          /* In spans, or in seconds of CPU time. */
	uint64_t costs[COSTS];
	bool has_cost[COSTS];
	const Stack *largest[COSTS]; /* The stack with most of each cost, or NULL. */
	GArray *oddities;            /* A host that has any is an outlier. */
};

typedef struct {
	const char *span;   /* The name of the span that is the work, or NULL. */
	GPtrArray *rows;    /* Of HostRow: the outliers, and then by their rate of lock waits. */
	GPtrArray *holders; /* Of HolderByHost, the one that caused the most waiting first. */
} HostsProfile;

extern const Subject hosts_subject;
extern const Report hosts_report;

/* Returns NULL if there is only one host, or with --under. */
static inline HostsProfile *hosts_profile(const Profile *profile)
{
	return profile_result(profile, &hosts_subject);
}

static inline bool host_row_has_rate(const HostRow *row, HostCost cost)
{
	return row->has_cost[cost] && row->work > 0;
}

static inline double host_row_rate(const HostRow *row, HostCost cost)
{
	return (double)row->costs[cost] / row->work;
}

/* Returns NULL for a host that is not compared. */
HostRow *hosts_find_row(const HostsProfile *hosts, const char *name);

/* Returns the name that the text and the JSON use, such as "lock-wait". */
const char *host_cost_name(HostCost cost);

/* Each of these two returns text, such as "holds log_lock 15 times as long as the other hosts". */
char *oddity_title(const HostsProfile *hosts, const Oddity *oddity);
char *oddity_figures(const HostsProfile *hosts, const Oddity *oddity);

/* Returns text such as "92% in fsync of /var/db/log", or NULL if that is unknown. */
char *host_holder_activity(const HostHolder *holder);

/* The rest is for the files of this folder. */

void host_holders_collect(const Profile *profile, HostsProfile *hosts);
void holder_by_host_free(HolderByHost *holder);
void outliers_find(HostsProfile *hosts);
void hosts_write_json(JsonWriter *out, json_object *root);
