/* Percentiles of any number of durations, to within 1%, in a few kilobytes at most. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* All zeroes is empty. */
typedef struct {
	GArray *buckets; /* Only those in use, in order. */
	uint64_t count;
	uint64_t sum;
	uint64_t max;
} Histogram;

void histogram_add(Histogram *histogram, uint64_t value);

/* For values that are only approximate: the caller keeps the sum and the maximum. */
void histogram_count(Histogram *histogram, uint64_t value, uint64_t times);

void histogram_merge(Histogram *histogram, const Histogram *other);

/* One of the values added, at or just above the smallest that @percent of them do not exceed. */
uint64_t histogram_percentile(const Histogram *histogram, unsigned percent);

void histogram_clear(Histogram *histogram);
