/*
 * Describes the live heap by stack, for a part of a trace that lacks the allocations themselves.
 * The drain packs it into weft:heap_live and weft:heap_released events, and the analysis unpacks
 * it. docs/formats.md describes the encoding.
 */
#pragma once

#include "weft/block.h"

/*
 * Returns how many blocks a sample of @size bytes stands for, which is 1 / (1 - exp(-x)) for x =
 * (size + 1) / interval. The drain may run in a program that does not have libm.
 */
static inline float heap_sample_weight(uint64_t size, uint64_t interval)
{
	double x = interval ? ((double)size + 1) / (double)interval : 64;
	int halvings = 0;

	if (x > 32)
		return 1;
	for (; x > 0x1p-10; halvings++)
		x /= 2;

	double chance = x * (1 - x / 2 * (1 - x / 3 * (1 - x / 4)));

	while (halvings-- > 0)
		chance *= 2 - chance;
	return (float)(1 / chance);
}

#define HEAP_HISTORY_STEPS 32
#define HEAP_HISTORY_FIRST_STEP_BITS 20

/* A stack with fewer live bytes than this is not examined for growth. */
#define HEAP_HISTORY_BYTES_MIN 4096

/*
 * The fewest bytes that a stack had live in each step of time. The steps get longer as the process
 * gets older. A history that is all zeroes stands for a level that has never changed.
 */
struct heap_history {
	uint8_t count;
	uint8_t step_bits; /* A step lasts two to this power of nanoseconds. */
	float lowest[HEAP_HISTORY_STEPS];
	float fall; /* How many bytes the last change freed, and when. */
	uint64_t fell_at;
};

/* Notes that the stack's level has been @level until @elapsed nanoseconds. */
static inline void heap_history_extend(struct heap_history *history, uint64_t elapsed, double level)
{
	float *lowest = history->lowest;

	if (!history->count)
		history->step_bits = HEAP_HISTORY_FIRST_STEP_BITS;
	else if (level < lowest[history->count - 1])
		lowest[history->count - 1] = (float)level;
	for (; elapsed >> history->step_bits >= HEAP_HISTORY_STEPS; history->step_bits++) {
		if (history->count % 2)
			lowest[history->count++] = (float)level;
		history->count /= 2;
		for (size_t i = 0; i < history->count; i++)
			lowest[i] = lowest[2 * i + (lowest[2 * i + 1] < lowest[2 * i])];
	}
	while (history->count <= elapsed >> history->step_bits)
		lowest[history->count++] = (float)level;
}

/*
 * A realloc that enlarges a block is a free and then an allocation. The short dip between the two
 * does not count.
 */
static inline void heap_history_change(struct heap_history *history, uint64_t elapsed,
				       double before, double after)
{
	bool ends_dip = history->fall > 0 && (float)(after - before) >= history->fall &&
			elapsed - history->fell_at < (UINT64_C(1) << history->step_bits) / 8;

	heap_history_extend(history, elapsed, ends_dip ? before + history->fall : before);
	history->fall = (float)(before - after);
	history->fell_at = elapsed;
}

/* The live blocks of one stack. Samples make the sums estimates, which have a variance. */
struct heap_live {
	uint64_t stack;
	double count;
	double count_variance;
	double bytes;
	double bytes_variance;
	struct heap_history history;
};

#define HEAP_LIVE_SIZE_MAX (10 * (7 + HEAP_HISTORY_STEPS))

/* A variance of bytes is written in this unit, so that it fits in 64 bits. */
#define HEAP_LIVE_VARIANCE_UNIT 0x1p20

static inline uint64_t heap_live_round(double value)
{
	return value < 0 ? 0 : value < 0x1p62 ? ((uint64_t)(2 * value) + 1) / 2 : 1ULL << 62;
}

/* Writes at most HEAP_LIVE_SIZE_MAX bytes, and returns their end. */
static inline uint8_t *heap_live_put(uint8_t *out, const struct heap_live *live)
{
	size_t steps = live->bytes >= HEAP_HISTORY_BYTES_MIN ? live->history.count : 0;
	const uint64_t fields[] = {
		live->stack,
		heap_live_round(live->count),
		heap_live_round(live->count_variance),
		heap_live_round(live->bytes),
		heap_live_round(live->bytes_variance / HEAP_LIVE_VARIANCE_UNIT),
		steps,
		live->history.step_bits,
	};
	uint64_t previous = 0;

	for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
		out = block_put_number(out, fields[i]);
	for (size_t i = 0; i < steps; i++) {
		uint64_t level = heap_live_round(live->history.lowest[i]);
		int64_t change = (int64_t)(level - previous);

		out = block_put_number(out, (uint64_t)change << 1 ^ (uint64_t)(change >> 63));
		previous = level;
	}
	return out;
}

/* Returns false if the entry at *@in is cut short, or makes no sense. */
static inline bool heap_live_get(const uint8_t **in, const uint8_t *end, struct heap_live *live)
{
	uint64_t fields[7];
	uint64_t level = 0;

	for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
		if (!block_get_number(in, end, &fields[i]))
			return false;
	}
	if (fields[5] > HEAP_HISTORY_STEPS || fields[6] > 58)
		return false;
	*live = (struct heap_live){ fields[0],
				    (double)fields[1],
				    (double)fields[2],
				    (double)fields[3],
				    (double)fields[4] * HEAP_LIVE_VARIANCE_UNIT,
				    { .count = fields[5], .step_bits = fields[6] } };
	for (size_t i = 0; i < live->history.count; i++) {
		uint64_t change;

		if (!block_get_number(in, end, &change))
			return false;
		level += change >> 1 ^ -(change & 1);
		live->history.lowest[i] = (float)level;
	}
	return true;
}

/* The end of a block whose allocation was emitted in an earlier epoch. */
struct heap_release {
	uint64_t elapsed; /* The time since the event's. */
	uint64_t size;
	uint32_t stack;
	uint32_t epochs_ago;
	bool sampled;
	bool undone; /* The block is live again, because a realloc has failed. */
};

#define HEAP_RELEASE_SIZE_MAX (10 * 4)

static inline uint8_t *heap_release_put(uint8_t *out, const struct heap_release *release)
{
	out = block_put_number(out, release->elapsed);
	out = block_put_number(out, release->size);
	out = block_put_number(out, release->stack);
	return block_put_number(out, (uint64_t)release->epochs_ago << 2 | release->undone << 1 |
					     release->sampled);
}

static inline bool heap_release_get(const uint8_t **in, const uint8_t *end,
				    struct heap_release *release)
{
	uint64_t fields[4];

	for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
		if (!block_get_number(in, end, &fields[i]))
			return false;
	}
	*release = (struct heap_release){ fields[0],      fields[1],     fields[2],
					  fields[3] >> 2, fields[3] & 1, fields[3] & 2 };
	return true;
}
