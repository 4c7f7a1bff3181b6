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

static struct anchor anchor_at(const struct tick_converter *converter, uint64_t number)
{
	return converter->anchors[number % TICK_CONVERTER_ANCHORS];
}

static struct anchor newest(const struct tick_converter *converter)
{
	return anchor_at(converter, converter->count - 1);
}

void tick_converter_add_anchor(struct tick_converter *converter, struct anchor anchor)
{
	if (converter->count == 0)
		converter->first = anchor;
	else if (anchor.ticks <= newest(converter).ticks || anchor.ns <= newest(converter).ns)
		return;
	converter->anchors[converter->count++ % TICK_CONVERTER_ANCHORS] = anchor;
}

uint64_t tick_converter_now(struct tick_converter *converter)
{
	if (converter->source == CLOCK_SOURCE_MONOTONIC)
		return clock_monotonic_ns();

	struct anchor now = read_clocks(converter->source);

	/* The counter starts again after some machines have slept. */
	if (converter->count && now.ticks < newest(converter).ticks &&
	    now.ns > newest(converter).ns + NS_PER_MS)
		*converter = (struct tick_converter){ .source = converter->source };
	tick_converter_add_anchor(converter, now);
	return newest(converter).ns;
}

void tick_converter_init(struct tick_converter *converter, enum clock_source source)
{
	*converter = (struct tick_converter){ .source = source };
	tick_converter_now(converter);
}

uint64_t tick_converter_duration_ns(const struct tick_converter *converter, uint64_t ticks)
{
	if (converter->count < 2)
		return ticks;

	double rate = (double)(newest(converter).ns - converter->first.ns) /
		      (double)(newest(converter).ticks - converter->first.ticks);

	return (uint64_t)((double)(ticks % (1ULL << 56)) * rate);
}

uint64_t tick_converter_seek(struct tick_converter *converter, uint64_t ticks)
{
	if (ticks >= newest(converter).ticks)
		tick_converter_now(converter);
	if (ticks >= newest(converter).ticks)
		return newest(converter).ns;
	if (ticks < converter->first.ticks)
		return converter->first.ns;

	uint64_t oldest = converter->count > TICK_CONVERTER_ANCHORS
				  ? converter->count - TICK_CONVERTER_ANCHORS
				  : 0;
	uint64_t number = converter->count - 1;

	while (number > oldest && anchor_at(converter, number - 1).ticks > ticks)
		number--;

	struct anchor to = anchor_at(converter, number);
	struct anchor from = number > oldest ? anchor_at(converter, number - 1) : converter->first;

	converter->from = from;
	converter->length_ticks = to.ticks - from.ticks;
	converter->ns_per_tick = (double)(to.ns - from.ns) / (double)converter->length_ticks;
	return tick_converter_ns(converter, ticks);
}
