#include "analysis/activity/division.h"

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

static int64_t share_take(struct share *share, int64_t room)
{
	int64_t part = room ? (int64_t)((__int128)share->amount * room / share->room) : 0;

	share->amount -= part;
	share->room -= room;
	return part;
}

struct gap_times division_take_gap(struct gap_times *gaps, int64_t length, bool in_margin)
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

static int64_t room_in(const struct window *window, const struct wait *wait,
		       struct wait_times times, enum wait_share share)
{
	const struct entry *entry = &wait->entry;
	int64_t room = wait_length(wait) - times.running - times.runnable;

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
static int64_t give_to_waits(struct division *division, const struct window *window,
			     enum wait_share which, int64_t amount)
{
	struct wait_times *times = (struct wait_times *)division->wait_times->data;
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

static bool has_entry_in(const Track *track, const struct window *window)
{
	struct entry entry;

	return track_read(track, track_find(track, window->from), &entry) &&
	       entry.from <= window->to;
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

static void fill_gaps(struct gap_times *gaps, int64_t margins, const struct window *window,
		      int64_t length, int64_t running, int64_t runnable)
{
	*gaps = (struct gap_times){ .running = MIN(running, length) };
	length -= gaps->running;
	gaps->runnable = window->has_no_other_blocks && !margins ? length : MIN(runnable, length);
	gaps->blocked = length - gaps->runnable;
	gaps->margin = margins ? MIN(gaps->blocked / margins, SAMPLE_NEAR_NS) : 0;
	gaps->reserved = gaps->margin * margins;
}

/*
 * A call that was busy, in a window without a voluntary switch, cannot have been blocked. What the
 * counters leave of it was taken by interrupts or by a hypervisor.
 */
static bool never_slept(const struct window *window, const struct wait *wait,
			struct wait_times times)
{
	return window->has_no_other_blocks && !window->switches &&
	       wait_kind_of(wait->entry.kind)->may_compute && times.running > wait_length(wait) / 8;
}

void division_make(struct division *division, const struct life *life, const struct window *window)
{
	int64_t gaps = window->to - window->from;
	int64_t running = window->running;
	int64_t runnable = window->runnable;

	g_array_set_size(division->wait_times, 0);
	for (unsigned i = 0; i < window->wait_count; i++) {
		const struct wait *wait = &window->waits[i];

		g_array_append_vals(division->wait_times, &(struct wait_times){ wait->running, 0 },
				    1);
		running = MAX(running - wait->running, 0);
		gaps -= wait_stays_awake(wait) ? 0 : wait_length(wait);
	}
	/* If the thread was also blocked in its gaps, the wake-ups that are known come first. */
	if (!window->has_no_other_blocks &&
	    (has_entry_in(&life->inputs->entries[INPUT_SEEN_BLOCKED], window) ||
	     has_entry_in(&life->inputs->entries[INPUT_SHORT_CALLS], window)))
		runnable = give_to_waits(division, window, SHARE_AFTER_WAKER, runnable);
	fill_gaps(&division->gaps,
		  count_margins(&life->inputs->entries[INPUT_SEEN_BLOCKED], window), window, gaps,
		  running, runnable);
	running -= division->gaps.running;
	runnable -= MIN(runnable, division->gaps.runnable);
	/* Whatever the counters lack, a thread that has been woken is not blocked. */
	if (window->has_counters && !window->has_runnable)
		give_to_waits(division, window, SHARE_AFTER_WAKER, TIME_MAX);

	int64_t running_outside = MIN(running, window->outside);

	running -= running_outside;
	runnable -= MIN(runnable, window->outside - running_outside);
	running = give_to_waits(division, window, SHARE_COMPUTING, running);
	runnable = give_to_waits(division, window, SHARE_AFTER_WAKER, runnable);
	runnable = give_to_waits(division, window, SHARE_WAKE_UP, runnable);
	give_to_waits(division, window, SHARE_RUNNING, running);
	give_to_waits(division, window, SHARE_RUNNABLE, runnable);
	for (unsigned i = 0; i < window->wait_count; i++) {
		struct wait_times *times =
			&g_array_index(division->wait_times, struct wait_times, i);

		if (never_slept(window, &window->waits[i], *times))
			times->runnable = wait_length(&window->waits[i]) - times->running;
	}
}
