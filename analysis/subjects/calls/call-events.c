/* Decodes the weft:call* events. */
#include "analysis/subjects/calls/image-calls.h"
#include "weft/block.h"

/* A block, and the position of the next number in it. */
struct numbers {
	struct block block;
	const uint8_t *in;
	const uint8_t *end;
};

static bool open_block(const Reading *reading, struct numbers *numbers)
{
	if (reading->image->left_out || !reading_block(reading, &numbers->block))
		return false;
	numbers->in = (const uint8_t *)numbers->block.words;
	numbers->end = block_end(&numbers->block);
	return true;
}

static bool get_numbers(struct numbers *numbers, uint64_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!block_get_number(&numbers->in, numbers->end, &values[i]))
			return false;
	}
	return true;
}

static void on_mode(const Reading *reading)
{
	ImageCalls *calls = image_calls(reading->image);

	calls->depth_limit = event_number(reading->event, "depth_limit");
	calls->shortest_ns = event_number(reading->event, "min_duration");
}

static void on_filter(const Reading *reading)
{
	g_autofree char *pattern = g_utf8_make_valid(event_string(reading->event, "pattern"), -1);
	g_autofree char *flag = g_strconcat(
		event_number(reading->event, "excludes") ? "--exclude=" : "--include=", pattern,
		NULL);

	calls_filters_add(image_calls(reading->image)->filters,
			  g_string_chunk_insert_const(reading->image->profile->texts, flag));
}

static void on_paths(const Reading *reading)
{
	enum {
		PATH,
		PARENT_DISTANCE,
		SITE,
		FIELDS
	};
	ImageCalls *calls = image_calls(reading->image);
	struct numbers numbers;
	uint64_t values[FIELDS];

	if (!open_block(reading, &numbers))
		return;
	while (numbers.in < numbers.end) {
		if (!get_numbers(&numbers, values, FIELDS) || values[PATH] >= CALL_PATHS ||
		    values[PARENT_DISTANCE] - 1 >= values[PATH]) {
			reading_reject(reading);
			return;
		}
		*image_calls_path(calls, values[PATH]) =
			(struct call_path){ .site = values[SITE],
					    .parent = values[PATH] - values[PARENT_DISTANCE] };
	}
}

static void note_source(ImageCalls *calls, const Reading *reading, CallsSource source)
{
	uint32_t hook_ps = event_number(reading->event, "hook_ps");

	calls->sources[source] = true;
	if (hook_ps)
		calls->hook_ps = hook_ps;
}

/*
 * Returns the fraction of the time between @since and @time that is selected. The tallies do not
 * say when each call was made, so they are scaled by it.
 */
static double selected_fraction(const ImageCalls *calls, uint64_t since, uint64_t time)
{
	if (since >= time)
		return filter_has_time(&calls->image->filter, time);
	return (double)(filter_clip(&calls->image->filter, time) -
			filter_clip(&calls->image->filter, since)) /
	       (double)(time - since);
}

/*
 * Reads an entry of @count numbers, of which the first two are paths. Returns false at the end of
 * the block, and at a damaged entry, which rejects the event.
 */
static bool next_tally(const Reading *reading, struct numbers *numbers, uint64_t *values,
		       size_t count)
{
	if (numbers->in >= numbers->end)
		return false;
	if (get_numbers(numbers, values, count) && values[0] < CALL_PATHS && values[1] < CALL_PATHS)
		return true;
	reading_reject(reading);
	return false;
}

static uint64_t scale(uint64_t value, double fraction)
{
	return fraction < 1 ? (uint64_t)((double)(value % INT64_MAX) * fraction + 0.5) : value;
}

static void on_tallies(const Reading *reading)
{
	enum {
		PATH,
		FROM,
		CALLS,
		TIME,
		FIELDS
	};
	ImageCalls *calls = image_calls(reading->image);
	bool sampled = event_number(reading->event, "sampled");
	double fraction =
		selected_fraction(calls, event_number(reading->event, "since"), reading->time);
	struct numbers numbers;
	uint64_t values[FIELDS];

	if (!open_block(reading, &numbers))
		return;
	calls->has_tallies = true;
	if (reading->image->profile->under_is_span)
		return;
	note_source(calls, reading, sampled ? CALLS_FROM_TICK : CALLS_FROM_PROFILE);

	ThreadCalls *thread = image_calls_thread(calls, reading->tid);

	while (fraction > 0 && next_tally(reading, &numbers, values, FIELDS)) {
		RawCost *cost = image_calls_cost(calls, thread, values[PATH]);
		uint64_t count = scale(values[CALLS], fraction);

		cost->calls += count;
		cost->elapsed_ns += scale(values[TIME], fraction);
		/*
		 * Half of each of a call's two hooks runs in the callee's time, and half in the
		 * caller's.
		 */
		if (!sampled) {
			cost->hooks += count;
			image_calls_cost(calls, thread, values[FROM])->hooks += count;
		}
	}
}

/* The event before has counted these calls, and has taken their hooks for timed ones. */
static void on_untimed(const Reading *reading)
{
	enum {
		PATH,
		FROM,
		CALLS,
		FIELDS
	};
	ImageCalls *calls = image_calls(reading->image);
	double fraction =
		selected_fraction(calls, event_number(reading->event, "since"), reading->time);
	struct numbers numbers;
	uint64_t values[FIELDS];

	if (!open_block(reading, &numbers) || reading->image->profile->under_is_span)
		return;
	calls->untimed_hook_ps = event_number(reading->event, "hook_ps");

	ThreadCalls *thread = image_calls_thread(calls, reading->tid);

	while (fraction > 0 && next_tally(reading, &numbers, values, FIELDS)) {
		RawCost *cost = image_calls_cost(calls, thread, values[PATH]);
		RawCost *caller = image_calls_cost(calls, thread, values[FROM]);
		uint64_t count =
			MIN(scale(values[CALLS], fraction), cost->calls - cost->untimed_calls);

		cost->untimed_calls += count;
		cost->hooks -= MIN(count, cost->hooks);
		caller->untimed_callees += count;
		caller->hooks -= MIN(count, caller->hooks);
	}
}

/* If entries or exits are missing, the time in between is not attributed to any call. */
static void begin_block(ImageCalls *calls, ThreadCalls *thread, uint64_t time, uint32_t path,
			uint64_t depth)
{
	const OpenCall *top = thread_calls_top(thread);

	if (thread->may_have_gap && top && (top->path != path || thread->depth != depth))
		thread_calls_jump(calls, thread, CALL_PATH_NONE, 0);
	for (size_t i = 0; thread->may_have_gap && top && i < thread->open_count; i++)
		thread->open[i].began = 0;
	thread->may_have_gap = false;
	thread_calls_advance(calls, thread, time, false);
	thread_calls_jump(calls, thread, path, depth);
}

static void on_block(const Reading *reading)
{
	ImageCalls *calls = image_calls(reading->image);
	uint64_t path = event_number(reading->event, "path");
	struct numbers numbers;

	if (!open_block(reading, &numbers))
		return;
	note_source(calls, reading, CALLS_FROM_TRACE);

	ThreadCalls *thread = image_calls_thread(calls, reading->tid);

	begin_block(calls, thread, reading->time, path % CALL_PATHS,
		    event_number(reading->event, "depth"));
	if (!thread_calls_follow(calls, thread, reading->time, numbers.in, numbers.end))
		reading_reject(reading);
}

const NamedHandler call_handlers[] = {
	{ "weft:calls_profile", on_mode },
	{ "weft:calls_tick", on_mode },
	{ "weft:calls_trace", on_mode },
	{ "weft:call_paths", on_paths },
	{ "weft:call_tallies", on_tallies },
	{ "weft:call_untimed", on_untimed },
	{ "weft:call_filter", on_filter },
	{ "weft:call_block", on_block },
	{ NULL, NULL },
};
