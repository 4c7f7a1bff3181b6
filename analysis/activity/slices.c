/*
 * Makes a thread's slices, one window at a time. Time between its waits gets the stack of the next
 * CPU sample. If it was blocked there, it gets that of the nearest sample of a blocked thread, or
 * else stays unexplained.
 */
#include "analysis/activity/division.h"

/* No sample explains time that is further from it than this. */
#define SAMPLE_FAR_NS ((int64_t)(250 * NS_PER_MS))

/* The last sample at or before some time, and the first after it. The end of one may be 0. */
struct neighbours {
	const Track *track;
	size_t position;
	struct entry before;
	struct entry after;
};

struct maker {
	const Store *store;
	struct life *life;
	int64_t reached;
	int64_t waits_awake; /* Those that were to explain a switch, but got no blocked time. */
	struct neighbours cpu_samples;
	struct neighbours sightings;
	struct neighbours short_calls;
	struct division division;
	bool has_counters;
};

static void neighbours_step(struct neighbours *neighbours)
{
	neighbours->before = neighbours->after;
	if (!track_read(neighbours->track, neighbours->position++, &neighbours->after))
		neighbours->after.to = 0;
}

static void neighbours_move(struct neighbours *neighbours, int64_t time)
{
	while (neighbours->after.to && neighbours->after.to <= time)
		neighbours_step(neighbours);
}

static struct neighbours neighbours_of(const struct life *life, enum input input)
{
	struct neighbours neighbours = { .track = &life->inputs->entries[input] };

	neighbours_step(&neighbours);
	return neighbours;
}

/* Appends @length of @slice, or extends the last slice if that is the same otherwise. */
static void add_slice(struct maker *maker, struct stored_slice slice, ThreadState state,
		      int64_t length)
{
	struct stored_slice *last = track_last(&maker->life->slices);

	if (length <= 0)
		return;
	slice.state = state;
	if (last && !(slice.flags & SLICE_WAIT_BEGINS) && !last->unexplained_switches &&
	    last->state == state && last->stack == slice.stack && last->moment == slice.moment &&
	    last->object == slice.object && last->kind == slice.kind &&
	    (last->flags & ~SLICE_WAIT_BEGINS) == slice.flags) {
		last->to = maker->reached += length;
		return;
	}
	slice.from = maker->reached;
	slice.to = maker->reached += length;
	track_append(&maker->life->slices, &slice);
}

static struct stored_slice describe(const struct maker *maker, const struct entry *entry)
{
	const ThreadLife *thread = &maker->life->thread;
	const struct life *waker =
		entry->waker_tid > 0
			? lives_find(maker->store, thread->process->host, entry->waker_pid,
				     entry->waker_tid, entry->woken ?: entry->to)
			: NULL;

	/* The waker of a pipe may be a guess, which is wrong if that thread had ended. */
	if (waker && waker->thread.ended_ns < entry->from && entry->kind == WAIT_PIPE)
		waker = NULL;
	return (struct stored_slice){
		.stack = entry->stack,
		.object = entry->object,
		.waker = waker && waker != maker->life && !waker->is_lttngs
				 ? waker->thread.index + 1
				 : 0,
		.waker_stack = entry->waker_stack,
		.lock = entry->lock,
		.kind = entry->kind,
		.flags = entry->flags,
	};
}

static struct stored_slice describe_sample(const struct maker *maker, const struct entry *sample)
{
	struct stored_slice slice = describe(maker, sample);

	slice.flags = (slice.flags & SLICE_HOLDS_LOCK) | SLICE_SAMPLED;
	slice.moment = sample->to;
	return slice;
}

static struct stored_slice describe_wait(const struct maker *maker, const struct wait *wait)
{
	struct stored_slice slice = describe(maker, &wait->entry);

	slice.flags |= SLICE_IN_WAIT | (wait->continues ? 0 : SLICE_WAIT_BEGINS);
	slice.moment = wait->entry.woken;
	return slice;
}

static int64_t distance_to(const struct entry *sample, int64_t time)
{
	return sample->to ? MAX(sample->from - time, time - sample->to) : TIME_MAX;
}

static struct entry *find_nearest(struct neighbours *samples, int64_t time, int64_t limit)
{
	struct entry *nearest =
		distance_to(&samples->after, time) <= distance_to(&samples->before, time)
			? &samples->after
			: &samples->before;

	return distance_to(nearest, time) <= limit ? nearest : NULL;
}

/* A sample of the short calls stands for those before it, and explains no more than its weight. */
static int64_t add_short_calls(struct maker *maker, struct entry *sample, int64_t length)
{
	if (distance_to(sample, maker->reached) > SAMPLE_FAR_NS)
		return length;

	int64_t taken = MIN(length, sample->cpu_ns);

	sample->cpu_ns -= taken;
	add_slice(maker, describe_sample(maker, sample), STATE_BLOCKED, taken);
	return length - taken;
}

/* Returns how much of @length no sample explains. */
static int64_t add_sampled_block(struct maker *maker, int64_t length)
{
	const struct entry *sighting =
		find_nearest(&maker->sightings, maker->reached, SAMPLE_NEAR_NS);

	if (!sighting) {
		length = add_short_calls(maker, &maker->short_calls.after, length);
		length = add_short_calls(maker, &maker->short_calls.before, length);
		sighting = find_nearest(&maker->sightings, maker->reached, SAMPLE_FAR_NS);
	}
	if (!sighting)
		return length;
	add_slice(maker, describe_sample(maker, sighting), STATE_BLOCKED, length);
	return 0;
}

/* A CPU sample stands for the running time before it. The last one also gets one period after. */
static struct stored_slice describe_running(struct maker *maker, int64_t running,
					    struct stored_slice otherwise)
{
	struct neighbours *samples = &maker->cpu_samples;

	if (samples->after.to)
		return describe_sample(maker, &samples->after);
	if (!samples->before.to || samples->before.cpu_ns <= 0)
		return otherwise;
	samples->before.cpu_ns -= running;
	return describe_sample(maker, &samples->before);
}

/* Fills a gap up to @end, before which no sample lies. @next is the wait that follows, or NULL. */
static void add_gap_part(struct maker *maker, int64_t end, bool in_margin, const struct entry *next)
{
	struct stored_slice unsampled = { .stack = next ? next->stack : 0,
					  .flags = SLICE_NEXT_STACK };
	struct gap_times part =
		division_take_gap(&maker->division.gaps, end - maker->reached, in_margin);
	struct stored_slice working = describe_running(maker, part.running, unsampled);

	add_slice(maker, working, STATE_RUNNABLE, part.runnable);
	if (part.blocked && maker->has_counters)
		part.blocked = add_sampled_block(maker, part.blocked);
	add_slice(maker, unsampled, STATE_UNEXPLAINED, part.blocked);
	add_slice(maker, working, STATE_RUNNING, part.running);
}

static void add_gap(struct maker *maker, int64_t end, const struct entry *next)
{
	struct neighbours *all[] = { &maker->cpu_samples, &maker->sightings, &maker->short_calls };
	const struct entry *before = &maker->sightings.before;
	const struct entry *after = &maker->sightings.after;

	while (maker->reached < end) {
		int64_t part_end = end;

		for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
			neighbours_move(all[i], maker->reached);
			if (all[i]->after.to)
				part_end = MIN(part_end, all[i]->after.to);
		}

		int64_t margin_end = before->to ? before->to + maker->division.gaps.margin : 0;
		int64_t margin_start =
			after->to ? after->from - maker->division.gaps.margin : TIME_MAX;

		if (maker->reached < margin_end)
			add_gap_part(maker, MIN(part_end, margin_end), true, next);
		else if (maker->reached < margin_start)
			add_gap_part(maker, MIN(part_end, margin_start), false, next);
		else
			add_gap_part(maker, part_end, true, next);
	}
}

static void add_wait(struct maker *maker, const struct wait *wait, struct wait_times times)
{
	struct stored_slice slice = describe_wait(maker, wait);
	int64_t length = wait_length(wait);

	if (wait_stays_awake(wait)) {
		struct gap_times part = division_take_gap(&maker->division.gaps, length, false);

		times.runnable = maker->has_counters ? length - part.running : 0;
		times.running = length - times.runnable;
	}

	const int64_t lengths[] = { times.running, length - times.running - times.runnable,
				    times.runnable };
	const ThreadState states[] = { STATE_RUNNING, STATE_BLOCKED, STATE_RUNNABLE };

	maker->waits_awake += wait->explains_switch && !wait->continues && !lengths[1];
	for (size_t i = 0; i < G_N_ELEMENTS(states); i++) {
		add_slice(maker, slice, states[i], lengths[i]);
		if (lengths[i])
			slice.flags &= ~SLICE_WAIT_BEGINS;
	}
}

/* The window's last slice gets them, so that they all happened before its end. */
static void add_unexplained_switches(struct maker *maker, const struct window *window)
{
	struct stored_slice *last = track_last(&maker->life->slices);
	int64_t count = MIN(window->unexplained_switches + maker->waits_awake, window->switches);

	maker->waits_awake = 0;
	if (last)
		last->unexplained_switches = CLAMP(count, 0, UINT8_MAX);
}

static void add_window(const struct window *window, void *data)
{
	struct maker *maker = data;

	maker->has_counters = window->has_counters;
	division_make(&maker->division, maker->life, window);
	for (unsigned i = 0; i < window->wait_count; i++) {
		const struct wait *wait = &window->waits[i];
		struct wait_times times =
			g_array_index(maker->division.wait_times, struct wait_times, i);

		add_gap(maker, wait->entry.from, &wait->entry);
		add_wait(maker, wait, times);
	}
	add_gap(maker, window->to, window->next_wait);
	if (window->has_switches)
		add_unexplained_switches(maker, window);
}

void slices_make(const Store *store, struct life *life)
{
	g_autoptr(GArray) wait_times = g_array_new(false, false, sizeof(struct wait_times));
	struct maker maker = {
		.store = store,
		.life = life,
		.reached = life->thread.began_ns,
		.cpu_samples = neighbours_of(life, INPUT_CPU_SAMPLES),
		.sightings = neighbours_of(life, INPUT_SEEN_BLOCKED),
		.short_calls = neighbours_of(life, INPUT_SHORT_CALLS),
		.division.wait_times = wait_times,
	};

	windows_visit(life, add_window, &maker);
}
