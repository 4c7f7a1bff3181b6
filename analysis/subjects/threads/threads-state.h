/* What the files of the threads subject share, and no other code needs. */
#pragma once

#include "analysis/subjects/threads/idle.h"
#include "analysis/subjects/threads/threads-profile.h"

/* Each of these two begins with its public part, so that it can be cast from it. */
struct pool {
	Pool pool;
	IdlePlaces *idle;
	ProcessTime *process;
};

struct row {
	StackTime time;
	Under under;        /* It tells rows apart too. */
	GHashTable *wakers; /* From Stack to WakerTime, or NULL. */
};

struct threads_state {
	ThreadTime *threads; /* By the index of their ThreadLife, selected or not. */
	GPtrArray *pools;    /* Of struct pool, with or without selected time. */
	GPtrArray *processes;
	GPtrArray *rows; /* Of struct row. It has those outside the function of --under too. */
	GHashTable *row_index;
	GHashTable *labelled; /* The stacks that threads_metric_stack() has made. */
	const Stack *no_stack;
	bool is_server;       /* See idle.h. */
	uint64_t cpu_tick_ns; /* The time that one CPU sample stands for. */
};

/* These are in threads-profile.c. */

/* Makes the subject's result, with its pools and with the time of every selected thread. */
void threads_profile_build(Profile *profile);
void threads_profile_free(void *result);

/* Whether the time running and runnable under --under is unknown, and @split's whole with it. */
static inline bool time_split_is_unknown(const TimeSplit *split, ThreadState state)
{
	return split->lacks_cpu_samples && (state == STATE_RUNNING || state == STATE_RUNNABLE);
}

/* Says why time is unexplained, also for LOOK_NO_OBSTACLE. This is in threads-subject.c. */
const char *threads_explain_obstacle(enum look_obstacle obstacle);

/* These are in tally.c. */

void tally_init(struct threads_state *state);
void tally_deinit(struct threads_state *state);
void tally_thread(Profile *profile, const ThreadLife *thread);

/* These are in the files that write the output. */

extern const Pane threads_panes[];
void threads_write_json(struct JsonWriter *out, struct json_object *root);
