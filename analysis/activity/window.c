#include "analysis/activity/window.h"

#include "weft/clock.h"

#define WAIT_INPUTS (INPUT_SEEN_BLOCKED + 1)

/* A window that ends while the thread may be on a CPU is at least this long. */
#define WINDOW_NS ((int64_t)(100 * NS_PER_MS))

/* Counters that were read this shortly before a moment are as good as read then. */
#define SLACK_NS ((int64_t)(200 * NS_PER_US))

/* It borrows from at most this many later readings. */
#define READINGS_AHEAD_MAX 24

/* A wait that is shorter may have ended without the thread going to sleep. */
#define SLEEPING_WAIT_NS ((int64_t)(20 * NS_PER_US))

/* An open call is listed in every epoch, so one that was listed this recently is still open. */
#define STILL_OPEN_NS ((int64_t)(1500 * NS_PER_MS))

/* Merges the thread's tracks of waits into one sequence, in which none overlap. */
struct merge {
	const struct life *life;
	size_t positions[WAIT_INPUTS];
	struct entry heads[WAIT_INPUTS]; /* The end of one is 0 if its track has no more. */
	int64_t reached;
	/* The thread's CPU clock at the latest moment that has one, and its time since then. */
	int64_t cpu_clock;
	int64_t outside_waits;
};

struct cutter {
	const struct life *life;
	struct merge merge;
	GArray *waits; /* Those that begin before the reading that is being looked at. */
	int64_t reached;
	struct counters used;   /* What the windows so far have taken. */
	int64_t outside;        /* How long before the first window its counters were read. */
	int64_t sleeping_waits; /* Those that no reading of the switches has covered yet. */
	WindowVisitor *visit;
	void *data;
};

static void read_head(struct merge *merge, enum input input)
{
	const ThreadLife *thread = &merge->life->thread;
	const Track *track = &merge->life->inputs->entries[input];
	struct entry *head = &merge->heads[input];

	if (!track_read(track, merge->positions[input]++, head))
		head->to = 0;
	else if (input == INPUT_CALLS && head->flags & SLICE_UNFINISHED &&
		 merge->positions[input] == track->length &&
		 thread->ended_ns - head->to < STILL_OPEN_NS)
		head->to = MAX(head->to, thread->ended_ns);
}

/* Returns the input whose wait begins first, or WAIT_INPUTS if there is none. */
static enum input find_first(struct merge *merge)
{
	enum input first = WAIT_INPUTS;

	for (enum input input = 0; input < WAIT_INPUTS; input++) {
		const struct entry *head = &merge->heads[input];

		while (head->to && head->to <= MAX(head->from, merge->reached))
			read_head(merge, input);
		if (head->to && (first == WAIT_INPUTS || head->from < merge->heads[first].from))
			first = input;
	}
	return first;
}

/*
 * A long call ends with a reading of the thread's CPU clock. What the clock has gained beyond all
 * the time outside waits must have been spent in this call.
 */
static int64_t find_running(struct merge *merge, const struct entry *call)
{
	int64_t running = call->cpu_ns - merge->cpu_clock - merge->outside_waits;
	bool is_known = merge->cpu_clock >= 0 && wait_kind_of(call->kind)->may_compute &&
			!call->is_nonblocking;

	merge->cpu_clock = call->cpu_ns;
	merge->outside_waits = 0;
	return is_known ? CLAMP(running, 0, call->to - call->from) : 0;
}

/* Appends the waits that begin before @time. */
static void merge_until(struct merge *merge, int64_t time, GArray *waits)
{
	int64_t end = merge->life->thread.ended_ns;
	enum input input;

	while ((input = find_first(merge)) != WAIT_INPUTS &&
	       MAX(merge->heads[input].from, merge->reached) < time) {
		struct wait wait = { merge->heads[input],
				     .is_sighting = input == INPUT_SEEN_BLOCKED };
		struct entry *entry = &wait.entry;

		entry->from = MAX(entry->from, merge->reached);
		merge->outside_waits += entry->from - merge->reached;
		if (entry->cpu_ns)
			wait.running = find_running(merge, entry);
		else if (wait_stays_awake(&wait))
			merge->outside_waits += entry->to - entry->from;
		merge->reached = entry->to = MIN(entry->to, end);
		wait.running = MIN(wait.running, entry->to - entry->from);
		g_array_append_val(waits, wait);
		read_head(merge, input);
	}
}

static struct wait *last_wait(const struct cutter *cutter)
{
	GArray *waits = cutter->waits;

	return waits->len ? &g_array_index(waits, struct wait, waits->len - 1) : NULL;
}

/* Leaves in @wait the part of it before @time, and returns the rest. */
static struct wait split_wait(struct wait *wait, int64_t time)
{
	struct wait rest = *wait;

	if (time <= wait->entry.from)
		return rest;
	wait->running = (int64_t)((__int128)wait->running * (time - wait->entry.from) /
				  (wait->entry.to - wait->entry.from));
	wait->entry.to = rest.entry.from = time;
	rest.running -= wait->running;
	rest.continues = true;
	return rest;
}

/* Passes on @window with its waits. Only the last wait can reach beyond it, and that is kept. */
static void emit(struct cutter *cutter, struct window window)
{
	struct wait *last = last_wait(cutter);
	bool has_rest = last && last->entry.to > window.to;
	struct wait rest = has_rest ? split_wait(last, window.to) : (struct wait){ 0 };
	enum input next = find_first(&cutter->merge);

	window.from = cutter->reached;
	window.waits = (const struct wait *)cutter->waits->data;
	window.wait_count = cutter->waits->len - (has_rest && last->entry.from >= window.to);
	window.next_wait = has_rest              ? &rest.entry
			   : next != WAIT_INPUTS ? &cutter->merge.heads[next]
						 : NULL;
	if (window.to > window.from)
		cutter->visit(&window, cutter->data);
	g_array_set_size(cutter->waits, 0);
	if (has_rest)
		g_array_append_val(cutter->waits, rest);
	cutter->reached = window.to;
}

static void take_waits(struct cutter *cutter, int64_t time)
{
	unsigned known = cutter->waits->len;

	merge_until(&cutter->merge, time, cutter->waits);
	for (; known < cutter->waits->len; known++) {
		struct wait *wait = &g_array_index(cutter->waits, struct wait, known);

		wait->explains_switch =
			!wait_stays_awake(wait) &&
			wait->entry.to - wait->entry.from - wait->running >= SLEEPING_WAIT_NS;
		cutter->sleeping_waits += wait->explains_switch;
	}
}

static int64_t sum_samples(const Track *samples, int64_t from, int64_t to)
{
	struct entry sample;
	int64_t sum = 0;

	for (size_t i = track_find(samples, from);
	     track_read(samples, i, &sample) && sample.to <= to; i++)
		sum += sample.cpu_ns;
	return sum;
}

/* Returns when the next wait begins or ends, or the next CPU sample is taken. */
static int64_t find_next_event(struct cutter *cutter)
{
	const Track *samples = &cutter->life->inputs->entries[INPUT_CPU_SAMPLES];
	const struct wait *open = last_wait(cutter);
	enum input input = find_first(&cutter->merge);
	int64_t next = open                   ? open->entry.to
		       : input != WAIT_INPUTS ? cutter->merge.heads[input].from
					      : TIME_MAX;
	struct entry sample;

	if (track_read(samples, track_find(samples, cutter->reached), &sample))
		next = MIN(next, sample.to);
	return next;
}

static void cut_without_counters(struct cutter *cutter, int64_t end)
{
	const Track *samples = &cutter->life->inputs->entries[INPUT_CPU_SAMPLES];

	while (cutter->reached < end) {
		int64_t next = find_next_event(cutter);
		struct window window = { .to = MIN(MAX(next, cutter->reached + WINDOW_NS), end),
					 .outside = TIME_MAX };

		window.running = sum_samples(samples, cutter->reached, window.to);
		take_waits(cutter, window.to);
		emit(cutter, window);
	}
}

static void cut(struct cutter *cutter, int64_t time, const struct counters *reading, bool is_last)
{
	struct counters *used = &cutter->used;

	/* With -p, the first readings lack the runnable time. */
	if (!(used->known & THREAD_CLOCK_RUNNABLE))
		used->runnable = reading->runnable;

	struct window window = {
		.to = time,
		.running = MAX(reading->running - used->running, 0),
		.runnable = MAX(reading->runnable - used->runnable, 0),
		.has_counters = true,
		.has_runnable = reading->known & THREAD_CLOCK_RUNNABLE,
		.outside = cutter->outside + MAX(reading->time - cutter->life->thread.ended_ns, 0),
	};

	bool is_fresh = reading->known & THREAD_CLOCK_SWITCHES;

	/* A reading without the switches repeats their last count, which must do at the end. */
	if (used->known & THREAD_CLOCK_SWITCHES && (is_fresh || is_last)) {
		int64_t extra = reading->switches - used->switches - cutter->sleeping_waits;
		const struct wait *last = last_wait(cutter);

		window.has_no_other_blocks = is_fresh && extra <= 0;
		window.has_switches = true;
		window.switches = reading->switches - used->switches;
		window.unexplained_switches = extra;
		/* The wait that is open may not have gone to sleep yet. */
		cutter->sleeping_waits = extra < 0 && last && last->entry.to > time;
	} else if (is_fresh) {
		cutter->sleeping_waits = 0;
	}
	used->running += window.running;
	used->runnable += window.runnable;
	if (is_fresh)
		used->switches = reading->switches;
	used->known |= reading->known;
	emit(cutter, window);
	if (cutter->outside > SLACK_NS && cutter->merge.reached <= time) {
		cutter->merge.cpu_clock = used->running;
		cutter->merge.outside_waits = cutter->merge.reached - time;
	}
	cutter->outside = 0;
}

/* Time off the CPU can only grow. So if a later reading shows less of it, this one has lagged. */
static void correct_lag(const Track *readings, size_t index, struct counters *reading)
{
	struct counters later;
	struct counters best = *reading;
	int64_t lag = 0;

	for (size_t i = 1; i <= READINGS_AHEAD_MAX && track_read(readings, index + i, &later);
	     i++) {
		int64_t excess = later.running - reading->running + later.runnable -
				 reading->runnable - (later.time - reading->time);

		if (excess > lag) {
			lag = excess;
			best = later;
		}
	}

	int64_t runnable = MIN(lag, best.runnable - reading->runnable);

	reading->runnable += runnable;
	reading->running += lag - runnable;
}

/* Returns the wait in which the thread was asleep at @time, or NULL. */
static const struct wait *find_sleep(const struct cutter *cutter, int64_t time)
{
	const struct wait *wait = last_wait(cutter);

	if (!wait || wait->entry.to + wait->is_sighting <= time || wait_stays_awake(wait) ||
	    wait->entry.flags & SLICE_SUMMED)
		return NULL;
	return wait->running <= (wait->entry.to - wait->entry.from) / 8 ? wait : NULL;
}

static void cut_with_counters(struct cutter *cutter, size_t index)
{
	const Track *readings = &cutter->life->inputs->counters;
	int64_t end = cutter->life->thread.ended_ns;
	struct counters reading;

	for (; cutter->reached < end && track_read(readings, index, &reading); index++) {
		int64_t time = MIN(reading.time, end);

		if (time <= cutter->reached)
			continue;
		take_waits(cutter, time);

		const struct wait *sleep = find_sleep(cutter, time);

		if (time == end || index + 1 == readings->length) {
			cut(cutter, time, &reading, true);
		} else if (sleep) {
			if (sleep->entry.from > cutter->reached)
				cut(cutter, sleep->entry.from, &reading, false);
		} else if (cutter->outside > SLACK_NS || time - cutter->reached >= WINDOW_NS) {
			correct_lag(readings, index, &reading);
			cut(cutter, time, &reading, false);
		}
	}
}

void windows_visit(const struct life *life, WindowVisitor *visit, void *data)
{
	const ThreadLife *thread = &life->thread;
	const Track *readings = &life->inputs->counters;
	g_autoptr(GArray) waits = g_array_new(false, false, sizeof(struct wait));
	struct cutter cutter = {
		.life = life,
		.merge = { life, .reached = thread->began_ns, .cpu_clock = -1 },
		.waits = waits,
		.reached = thread->began_ns,
		.used = life->first_counters,
		.visit = visit,
		.data = data,
	};
	size_t next = track_find(readings, thread->began_ns);

	for (enum input input = 0; input < WAIT_INPUTS; input++)
		read_head(&cutter.merge, input);
	/* The windows are measured from the last reading before them, or else from the first. */
	if (next)
		track_read(readings, next - 1, &cutter.used);
	else if (!cutter.used.time && track_read(readings, next++, &cutter.used))
		cut_without_counters(&cutter, MIN(cutter.used.time, thread->ended_ns));
	cutter.outside = MAX(cutter.reached - cutter.used.time, 0);
	cutter.sleeping_waits = 0;
	if (cutter.outside <= SLACK_NS && cutter.merge.reached <= cutter.reached) {
		cutter.merge.cpu_clock = cutter.used.running;
		cutter.merge.outside_waits = cutter.merge.reached - cutter.reached;
	}
	cut_with_counters(&cutter, next);
	cut_without_counters(&cutter, thread->ended_ns);
}
