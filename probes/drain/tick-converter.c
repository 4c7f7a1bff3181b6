#include "probes/drain/tick-converter.h"

#define READINGS 3

/* Takes the tightest of a few readings, since any one of them may be interrupted. */
static struct anchor read_clocks(enum clock_source source)
{
	struct anchor best = { 0 };
	uint64_t best_width = UINT64_MAX;

	for (int i = 0; i < READINGS; i++) {
		uint64_t before = clock_ticks(source);
		uint64_t ns = clock_monotonic_ns();
		uint64_t width = clock_ticks(source) - before;

		if (width <= best_width) {
			best_width = width;
			best = (struct anchor){ before + width / 2, ns };
		}
	}
	return best;
}

static struct anchor anchor_at(const struct timeline *timeline, uint64_t number)
{
	return timeline->anchors[number % TIMELINE_ANCHORS];
}

static struct anchor newest(const struct timeline *timeline)
{
	return anchor_at(timeline, timeline->count - 1);
}

void timeline_add(struct timeline *timeline, struct anchor anchor)
{
	if (timeline->count == 0)
		timeline->first = anchor;
	else if (anchor.ticks <= newest(timeline).ticks || anchor.ns <= newest(timeline).ns)
		return;
	timeline->anchors[timeline->count++ % TIMELINE_ANCHORS] = anchor;
}

uint64_t timeline_now(struct timeline *timeline)
{
	if (timeline->source == CLOCK_SOURCE_MONOTONIC)
		return clock_monotonic_ns();

	struct anchor now = read_clocks(timeline->source);

	/* The counter starts again after some machines have slept. */
	if (timeline->count && now.ticks < newest(timeline).ticks &&
	    now.ns > newest(timeline).ns + NS_PER_MS)
		*timeline = (struct timeline){ .source = timeline->source };
	timeline_add(timeline, now);
	return newest(timeline).ns;
}

void timeline_init(struct timeline *timeline, enum clock_source source)
{
	*timeline = (struct timeline){ .source = source };
	timeline_now(timeline);
}

uint64_t timeline_duration_ns(const struct timeline *timeline, uint64_t ticks)
{
	if (timeline->count < 2)
		return ticks;

	double rate = (double)(newest(timeline).ns - timeline->first.ns) /
		      (double)(newest(timeline).ticks - timeline->first.ticks);

	return (uint64_t)((double)(ticks % (1ULL << 56)) * rate);
}

uint64_t timeline_seek(struct timeline *timeline, uint64_t ticks)
{
	if (ticks >= newest(timeline).ticks)
		timeline_now(timeline);
	if (ticks >= newest(timeline).ticks)
		return newest(timeline).ns;
	if (ticks < timeline->first.ticks)
		return timeline->first.ns;

	uint64_t oldest =
		timeline->count > TIMELINE_ANCHORS ? timeline->count - TIMELINE_ANCHORS : 0;
	uint64_t number = timeline->count - 1;

	while (number > oldest && anchor_at(timeline, number - 1).ticks > ticks)
		number--;

	struct anchor to = anchor_at(timeline, number);
	struct anchor from = number > oldest ? anchor_at(timeline, number - 1) : timeline->first;

	timeline->from = from;
	timeline->length_ticks = to.ticks - from.ticks;
	timeline->ns_per_tick = (double)(to.ns - from.ns) / (double)timeline->length_ticks;
	return timeline_ns(timeline, ticks);
}
