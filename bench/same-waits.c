/*
 * same-waits TRACE [MICROSECONDS]
 *
 * Prints, as JSON, the bytes of the lock events in a trace of one process. Given a time, it also
 * passes the trace's records through --min-wait, and prints by what percentage the figures change.
 */
#include <stdio.h>
#include <stdlib.h>

#include "analysis/trace/trace.h"
#include "tests/unit/two-sweeps.h"
#include "weft/block.h"
#include "weft/clock.h"

/* An event has a header of 6 bytes, and 28 bytes of fields that all events have. */
#define EVENT_SIZE 34
#define LOCK_SIZE 22

struct replay {
	TwoSweeps *sweeps;
	uint64_t latest;
	uint64_t bytes;
};

/* The events that --min-wait replaces or adds, with the size of their fixed fields. */
static const struct {
	const char *name; /* What follows "weft:lock_" or "weft:sync_", or else the whole name. */
	unsigned size;
	StepKind kind;
	enum record_type type;
} events[] = {
	{ "wait", LOCK_SIZE + 12, STEP_WAIT, RECORD_WAIT },
	{ "wait_end", LOCK_SIZE + 16, STEP_WAIT_END, RECORD_WAIT_END },
	{ "waiting", LOCK_SIZE + 20, STEP_STILL_WAITING, RECORD_WAIT },
	{ "block", 8, STEP_HANDOFF, RECORD_HANDOFF },
	{ "weft:stall", 8, STEP_STALL, RECORD_STALL },
	{ "weft:wait_sums", 13, STEP_SUM, RECORD_PADDING },
	{ "weft:min_wait", 8, STEP_SUM, RECORD_PADDING },
};

static struct record read_record(const Event *event, enum record_type type)
{
	return (struct record){
		.type = type,
		.status = (int16_t)event_number(event, "status"),
		.holder = (int32_t)event_number(event, "holder"),
		.time = event_number(event, "time"),
		.since = event_number(event, "since"),
		.stack = event_number(event, "stack"),
		.site = event_number(event, "holder_site"),
		.lock = { event_number(event, "lock"), event_number(event, "lock_module"),
			  event_number(event, "lock_birth"), event_number(event, "lock_life"),
			  event_number(event, "lock_kind"), event_number(event, "lock_flags") },
	};
}

static void add_block(TwoSweeps *sweeps, const Event *event, int32_t tid, unsigned flags)
{
	struct block block = { .size = event_number(event, "size") };
	struct block_state state = { .time = event_number(event, "time") };
	const uint8_t *at = (const uint8_t *)block.words;
	struct record record;

	event_numbers(event, "words", block.words, G_N_ELEMENTS(block.words));
	while (block_get(&state, &at, block_end(&block), &record)) {
		record.flags = flags;
		two_sweeps_add(sweeps, step_kind_of(&record), tid, &record);
	}
}

static bool on_event(void *data, const Event *event, G_GNUC_UNUSED GError **error)
{
	struct replay *replay = data;
	const char *name = g_quark_to_string(event->name);
	bool is_sync = g_str_has_prefix(name, "weft:sync_");
	int32_t tid = (int32_t)event_number(event, "tid");
	uint64_t time = event_number(event, "time");

	replay->latest = MAX(replay->latest, time);
	if (is_sync || g_str_has_prefix(name, "weft:lock_"))
		name += strlen("weft:lock_");
	if (replay->sweeps && g_str_equal(name, "weft:watermark"))
		two_sweeps_advance(replay->sweeps, time);
	if (replay->sweeps && g_str_equal(name, "weft:epoch"))
		two_sweeps_add(replay->sweeps, STEP_CHECKPOINT_DONE, 0,
			       &(struct record){ .time = time });
	for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
		if (!g_str_equal(name, events[i].name))
			continue;

		struct record record = read_record(event, events[i].type);

		record.flags = is_sync && events[i].kind == STEP_STILL_WAITING ? RECORD_SYNC : 0;
		replay->bytes +=
			EVENT_SIZE + events[i].size + (event_number(event, "size") + 7) / 8 * 8;
		if (replay->sweeps && events[i].kind == STEP_HANDOFF)
			add_block(replay->sweeps, event, tid, is_sync ? RECORD_SYNC : 0);
		else if (replay->sweeps && events[i].kind != STEP_SUM)
			two_sweeps_add(replay->sweeps, events[i].kind, tid, &record);
	}
	return true;
}

static void print_changes(SweepComparison result)
{
	static const char *const names[FIGURES] = { "waits",         "wait time", "blame",
						    "blame by site", "time-outs", "hand-offs",
						    "longest wait" };

	for (Figure figure = 0; figure < FIGURES; figure++)
		printf(", \"%% change in %s\": %g", names[figure],
		       100.0 * (double)result.differences[figure] /
			       (double)MAX(result.totals[figure], 1));
	printf(", \"%% of records kept\": %g",
	       100.0 * (double)result.kept_records / (double)MAX(result.records, 1));
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	struct replay replay = {
		.sweeps = argc > 2 ? two_sweeps_new(strtoull(argv[2], NULL, 10) * NS_PER_US) : NULL
	};

	if (argc < 2 || !trace_read((const char *[]){ argv[1], NULL },
				    &(TraceSink){ .event = on_event, .data = &replay }, &error)) {
		fprintf(stderr, "%s\n",
			error ? error->message : "usage: same-waits TRACE [MICROSECONDS]");
		return 1;
	}
	printf("{\"kB of lock events\": %g", (double)replay.bytes / 1000);
	if (replay.sweeps)
		print_changes(two_sweeps_finish(replay.sweeps, replay.latest));
	puts("}");
	return 0;
}
