/*
 * A latency says how long the spans of one name took, or the calls of one function. It keeps their
 * distribution, the slowest few and a random sample, so its size does not grow with their number.
 * explanation.h says where the time of those went.
 */
#pragma once

#include "analysis/activity/spans.h"
#include "analysis/waits/histogram.h"
#include "weft/hash.h"

/* Most calls are shorter than this. They are counted in an array, which is faster. */
#define LATENCY_SHORT_NS 1024

/* The few spans of the highest rank, with the highest first. */
typedef struct {
	GArray *spans;       /* It is NULL while there are none. */
	uint64_t least_rank; /* A span of a lower rank would not get in. */
} SpanSample;

/* It starts as all zeroes but for its name. */
typedef struct {
	const char *name;
	Histogram lengths; /* It is complete only after latency_merge() or latency_finish(). */
	uint16_t *short_counts;
	SpanSample slowest;
	SpanSample random;
} Latency;

/* The same trace always gives the same sample. */
static inline uint64_t latency_random_rank(int64_t to_ns)
{
	uint64_t mixed = (uint64_t)to_ns * HASH_MULTIPLIER;

	return (mixed ^ mixed >> 32) * HASH_MULTIPLIER;
}

void latency_add(Latency *latency, const Span *span);

/*
 * Counts a span of @ns that ended at @to_ns, if it is short and neither sample would keep it.
 * Otherwise this returns false, and the span must go to latency_add().
 */
static inline bool latency_try_count(Latency *latency, int64_t to_ns, uint64_t ns)
{
	if (!latency->short_counts || ns >= LATENCY_SHORT_NS || ns >= latency->slowest.least_rank ||
	    latency_random_rank(to_ns) >= latency->random.least_rank ||
	    latency->short_counts[ns] == UINT16_MAX)
		return false;
	latency->short_counts[ns]++;
	return true;
}

void latency_finish(Latency *latency);
void latency_merge(Latency *latency, Latency *other);

/* Names the latency and the spans that it keeps. It must not be empty. */
void latency_rename(Latency *latency, const char *name);

void latency_clear(Latency *latency);

static inline uint64_t latency_median(const Latency *latency)
{
	return histogram_percentile(&latency->lengths, 50);
}

/* text-latency.c */

/* Prints a table of the first @count of @latencies, whose first column is headed @heading. */
void latency_print_table(const struct TextWriter *out, const char *heading,
			 const GPtrArray *latencies, unsigned count);

/* Explains the slowest few, and then says what the slow ones have that the usual ones lack. */
void latency_print_slowest(const struct TextWriter *out, const Profile *profile,
			   const Latency *latency);

/* Returns a sentence on the slowest one, with only the largest part of its time. */
char *latency_describe_slowest(const Profile *profile, const Latency *latency);

/* json-latency.c */

/* It is a Converter for a Latency. */
struct json_object *latency_convert(struct JsonWriter *out, const void *item);
