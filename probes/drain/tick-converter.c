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

static struct anchor anchor_at(const struct tick_converter *tick_converter, uint64_t number)
{
	return tick_converter->anchors[number % TICK_CONVERTER_ANCHORS];
}

static struct anchor newest(const struct tick_converter *tick_converter)
{
	return anchor_at(tick_converter, tick_converter->count - 1);
}

void tick_converter_add_anchor(struct tick_converter *tick_converter, struct anchor anchor)
{
	if (tick_converter->count == 0)
		tick_converter->first = anchor;
	else if (anchor.ticks <= newest(tick_converter).ticks ||
		 anchor.ns <= newest(tick_converter).ns)
		return;
	tick_converter->anchors[tick_converter->count++ % TICK_CONVERTER_ANCHORS] = anchor;
}

uint64_t tick_converter_now(struct tick_converter *tick_converter)
{
	if (tick_converter->source == CLOCK_SOURCE_MONOTONIC)
		return clock_monotonic_ns();

	struct anchor now = read_clocks(tick_converter->source);

	/* The counter starts again after some machines have slept. */
	if (tick_converter->count && now.ticks < newest(tick_converter).ticks &&
	    now.ns > newest(tick_converter).ns + NS_PER_MS)
		*tick_converter = (struct tick_converter){ .source = tick_converter->source };
	tick_converter_add_anchor(tick_converter, now);
	return newest(tick_converter).ns;
}

void tick_converter_init(struct tick_converter *tick_converter, enum clock_source source)
{
	*tick_converter = (struct tick_converter){ .source = source };
	tick_converter_now(tick_converter);
}

uint64_t tick_converter_duration_ns(const struct tick_converter *tick_converter, uint64_t ticks)
{
	if (tick_converter->count < 2)
		return ticks;

	double rate = (double)(newest(tick_converter).ns - tick_converter->first.ns) /
		      (double)(newest(tick_converter).ticks - tick_converter->first.ticks);

	return (uint64_t)((double)(ticks % (1ULL << 56)) * rate);
}

uint64_t tick_converter_seek(struct tick_converter *tick_converter, uint64_t ticks)
{
	if (ticks >= newest(tick_converter).ticks)
		tick_converter_now(tick_converter);
	if (ticks >= newest(tick_converter).ticks)
		return newest(tick_converter).ns;
	if (ticks < tick_converter->first.ticks)
		return tick_converter->first.ns;

	uint64_t oldest = tick_converter->count > TICK_CONVERTER_ANCHORS
				  ? tick_converter->count - TICK_CONVERTER_ANCHORS
				  : 0;
	uint64_t number = tick_converter->count - 1;

	while (number > oldest && anchor_at(tick_converter, number - 1).ticks > ticks)
		number--;

	struct anchor to = anchor_at(tick_converter, number);
	struct anchor from =
		number > oldest ? anchor_at(tick_converter, number - 1) : tick_converter->first;

	tick_converter->from = from;
	tick_converter->length_ticks = to.ticks - from.ticks;
	tick_converter->ns_per_tick =
		(double)(to.ns - from.ns) / (double)tick_converter->length_ticks;
	return tick_converter_ns(tick_converter, ticks);
}
