/*
 * Makes a thread's slices, one window at a time.
 *
 * The kernel's counters say how long the thread was running and runnable in a window. That time
 * fills the gaps between its waits, and only what does not fit there is taken out of the waits. If
 * some of the gaps is left over, the thread was blocked where no wrapper saw it. That goes to the
 * nearest sample of a blocked thread, or else stays unexplained.
 */
#include "analysis/activity/window.h"
#include "weft/clock.h"

/* A sample from outside is preferred to one of the short calls if it is this near. */
#define SAMPLE_NEAR_NS ((int64_t)(10 * NS_PER_MS))

/* No sample explains time that is further from it than this. */
#define SAMPLE_FAR_NS ((int64_t)(250 * NS_PER_MS))

/* Waking up takes about as long after a long wait as after a short one. */
#define WAKE_UP_NS ((int64_t)(2 * NS_PER_MS))

/* A wait that went to sleep was blocked for at least this long, however the counters lag. */
#define BLOCKED_NS_MIN ((int64_t)NS_PER_US)

/* An amount of time that is handed out in proportion to the room that each taker has for it. */
struct share {
	int64_t amount;
	int64_t room;
};

/* The ways in which a wait can have been on a CPU or in its queue, in the order they are tried. */
enum wait_share {
	SHARE_COMPUTING,   /* Running in a call that may have had work to do. */
	SHARE_AFTER_WAKER, /* Runnable, after the moment at which it was woken. */
	SHARE_WAKE_UP,     /* Runnable, towards the end of any wait. */
	SHARE_RUNNING,     /* Running, in any wait. */
	SHARE_RUNNABLE,    /* Runnable, for any part of any wait. */
	SHARES
};

/* The last sample at or before some time, and the first after it. The end of one may be 0. */
struct neighbours {
	const Track *track;
	size_t position;
	struct entry before;
	struct entry after;
};

/* What the rest of a window's gaps consists of. */
struct gap_times {
	int64_t running;
	int64_t runnable;
	int64_t blocked;
	/* A block that was seen from outside began before it was first seen, and ended after it was
	 * last seen. */
	int64_t margin;   /* How far each is taken to reach beyond that. */
	int64_t reserved; /* The part of @blocked that is kept for those margins. */
};

struct maker {
	const Store *store;
	struct life *life;
	int64_t reached;
	int64_t waits_awake; /* Those that were to explain a switch, but got no blocked time. */
	struct neighbours cpu_samples;
	struct neighbours sightings;
	struct neighbours short_calls;
	struct gap_times gaps;
	bool has_counters;
	GArray *wait_times;
};

struct wait_times {
	int64_t running;
	int64_t runnable;
};

static int64_t share_take(struct share *share, int64_t room)
{
	int64_t part = room ? (int64_t)((__int128)share->amount * room / share->room) : 0;

	share->amount -= part;
	share->room -= room;
	return part;
}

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
		.waker = waker && waker != maker->life ? waker->thread.index + 1 : 0,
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

/* Takes @length from the gaps' times, in proportion to those that are not reserved. */
static struct gap_times take_from_gaps(struct gap_times *gaps, int64_t length, bool in_margin)
{
	int64_t unreserved = gaps->running + gaps->runnable + gaps->blocked - gaps->reserved;
	int64_t blocked = MIN(in_margin ? length : MAX(length - unreserved, 0), gaps->reserved);
	struct share share = { length - blocked, unreserved };
	struct gap_times part = { .running = share_take(&share, gaps->running) };

	part.runnable = share_take(&share, gaps->runnable);
	part.blocked = length - part.running - part.runnable;
	gaps->running -= part.running;
	gaps->runnable -= part.runnable;
	gaps->blocked -= part.blocked;
	gaps->reserved -= blocked;
	return part;
}

/* Fills a gap up to @end, before which no sample lies. @next is the wait that follows, or NULL. */
static void add_gap_part(struct maker *maker, int64_t end, bool in_margin, const struct entry *next)
{
	struct stored_slice unsampled = { .stack = next ? next->stack : 0,
					  .flags = SLICE_NEXT_STACK };
	struct gap_times part = take_from_gaps(&maker->gaps, end - maker->reached, in_margin);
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

		int64_t margin_end = before->to ? before->to + maker->gaps.margin : 0;
		int64_t margin_start = after->to ? after->from - maker->gaps.margin : TIME_MAX;

		if (maker->reached < margin_end)
			add_gap_part(maker, MIN(part_end, margin_end), true, next);
		else if (maker->reached < margin_start)
			add_gap_part(maker, MIN(part_end, margin_start), false, next);
		else
			add_gap_part(maker, part_end, true, next);
	}
}

static int64_t length_of(const struct wait *wait)
{
	return wait->entry.to - wait->entry.from;
}

static void add_wait(struct maker *maker, const struct wait *wait, struct wait_times times)
{
	struct stored_slice slice = describe_wait(maker, wait);
	int64_t length = length_of(wait);

	if (wait_stays_awake(wait)) {
		struct gap_times part = take_from_gaps(&maker->gaps, length, false);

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

static int64_t room_in(const struct window *window, const struct wait *wait,
		       struct wait_times times, enum wait_share share)
{
	const struct entry *entry = &wait->entry;
	int64_t room = length_of(wait) - times.running - times.runnable;

	if (wait->is_sighting || wait_stays_awake(wait))
		return 0;
	if (!wait_kind_of(entry->kind)->may_compute && (window->switches || !window->has_switches))
		room = MAX(room - BLOCKED_NS_MIN, 0);
	switch (share) {
	case SHARE_COMPUTING:
		return wait_kind_of(entry->kind)->may_compute ? room : 0;
	case SHARE_AFTER_WAKER:
		return entry->woken ? CLAMP(entry->to - entry->woken, 0, room) : 0;
	case SHARE_WAKE_UP:
		return entry->woken ? 0 : MIN(room, WAKE_UP_NS);
	default:
		return room;
	}
}

/* Hands out as much of @amount as the window's waits have room for, and returns the rest. */
static int64_t give_to_waits(struct maker *maker, const struct window *window,
			     enum wait_share which, int64_t amount)
{
	struct wait_times *times = (struct wait_times *)maker->wait_times->data;
	bool is_running = which == SHARE_COMPUTING || which == SHARE_RUNNING;
	struct share share = { 0 };

	for (unsigned i = 0; amount && i < window->wait_count; i++)
		share.room += room_in(window, &window->waits[i], times[i], which);
	share.amount = MIN(amount, share.room);
	amount -= share.amount;
	for (unsigned i = 0; share.amount && i < window->wait_count; i++)
		*(is_running ? &times[i].running : &times[i].runnable) +=
			share_take(&share, room_in(window, &window->waits[i], times[i], which));
	return amount;
}

static bool has_sample_of_a_block(struct maker *maker, const struct window *window)
{
	const struct entry *sighting = &maker->sightings.after;
	const struct entry *call = &maker->short_calls.after;

	neighbours_move(&maker->sightings, window->from);
	neighbours_move(&maker->short_calls, window->from);
	return (sighting->to && sighting->from <= window->to) ||
	       (call->to && call->to <= window->to);
}

/* Counts the starts and ends in the window of the blocks that were seen from outside. */
static int64_t count_margins(const Track *sightings, const struct window *window)
{
	struct entry seen;
	int64_t count = 0;

	for (size_t i = track_find(sightings, window->from - 1);
	     track_read(sightings, i, &seen) && seen.from <= window->to; i++)
		count += (seen.from > window->from) + (seen.to < window->to);
	return count;
}

static void fill_gaps(struct maker *maker, const struct window *window, int64_t length,
		      int64_t running, int64_t runnable)
{
	struct gap_times *gaps = &maker->gaps;
	int64_t margins = count_margins(maker->sightings.track, window);

	*gaps = (struct gap_times){ .running = MIN(running, length) };
	length -= gaps->running;
	gaps->runnable = window->has_no_other_blocks && !margins ? length : MIN(runnable, length);
	gaps->blocked = length - gaps->runnable;
	gaps->margin = margins ? MIN(gaps->blocked / margins, SAMPLE_NEAR_NS) : 0;
	gaps->reserved = gaps->margin * margins;
}

/* Decides how much of the window's running and runnable time lies in its gaps, and in each wait. */
static void divide(struct maker *maker, const struct window *window)
{
	int64_t gaps = window->to - window->from;
	int64_t running = window->running;
	int64_t runnable = window->runnable;

	g_array_set_size(maker->wait_times, 0);
	for (unsigned i = 0; i < window->wait_count; i++) {
		const struct wait *wait = &window->waits[i];

		g_array_append_vals(maker->wait_times, &(struct wait_times){ wait->running, 0 }, 1);
		running = MAX(running - wait->running, 0);
		gaps -= wait_stays_awake(wait) ? 0 : length_of(wait);
	}
	/* If the thread was also blocked in its gaps, the wake-ups that are known come first. */
	if (!window->has_no_other_blocks && has_sample_of_a_block(maker, window))
		runnable = give_to_waits(maker, window, SHARE_AFTER_WAKER, runnable);
	fill_gaps(maker, window, gaps, running, runnable);
	running -= maker->gaps.running;
	runnable -= MIN(runnable, maker->gaps.runnable);
	/* Whatever the counters lack, a thread that has been woken is not blocked. */
	if (window->has_counters && !window->has_runnable)
		give_to_waits(maker, window, SHARE_AFTER_WAKER, TIME_MAX);

	int64_t running_outside = MIN(running, window->outside);

	running -= running_outside;
	runnable -= MIN(runnable, window->outside - running_outside);
	running = give_to_waits(maker, window, SHARE_COMPUTING, running);
	runnable = give_to_waits(maker, window, SHARE_AFTER_WAKER, runnable);
	runnable = give_to_waits(maker, window, SHARE_WAKE_UP, runnable);
	give_to_waits(maker, window, SHARE_RUNNING, running);
	give_to_waits(maker, window, SHARE_RUNNABLE, runnable);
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

/*
 * A call that was busy, in a window without a voluntary switch, cannot have been blocked. What the
 * counters leave of it was taken by interrupts or by a hypervisor.
 */
static bool never_slept(const struct window *window, const struct wait *wait,
			struct wait_times times)
{
	return window->has_no_other_blocks && !window->switches &&
	       wait_kind_of(wait->entry.kind)->may_compute && times.running > length_of(wait) / 8;
}

static void add_window(const struct window *window, void *data)
{
	struct maker *maker = data;

	maker->has_counters = window->has_counters;
	divide(maker, window);
	for (unsigned i = 0; i < window->wait_count; i++) {
		const struct wait *wait = &window->waits[i];
		struct wait_times times = g_array_index(maker->wait_times, struct wait_times, i);

		if (never_slept(window, wait, times))
			times.runnable = length_of(wait) - times.running;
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
		.wait_times = wait_times,
	};

	windows_visit(life, add_window, &maker);
}
