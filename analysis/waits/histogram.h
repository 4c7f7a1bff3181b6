/* Gives percentiles of any number of durations to within 1%, and takes a few kilobytes at most. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* A histogram of all zeroes is empty. */
typedef struct {
	GArray *buckets; /* It has only the buckets that are in use, in order. */
	uint64_t count;
	uint64_t sum;
	uint64_t max;
} Histogram;

void histogram_add(Histogram *histogram, uint64_t value);

/* Adds a value that is only approximate. The caller must update the sum and the maximum. */
void histogram_count(Histogram *histogram, uint64_t value, uint64_t times);

void histogram_merge(Histogram *histogram, const Histogram *other);

/* Returns one of the added values, which is the percentile or lies just above it. */
uint64_t histogram_percentile(const Histogram *histogram, unsigned percent);

/* @count values that are all about as large as @value, which is the largest of them. */
typedef struct {
	uint64_t value;
	uint64_t count;
} HistogramCount;

/* Values share a bucket if they agree in this many leading bits. */
#define HISTOGRAM_BITS 8

/* Appends HistogramCounts in rising order. Buckets that agree in @bits leading bits are merged. */
void histogram_list(const Histogram *histogram, int bits, GArray *counts);

/* The values from @from up to, but not including, @to. */
typedef struct {
	uint64_t from;
	uint64_t to;
	uint64_t count;
} HistogramBin;

/* Returns HistogramBins that begin at 1, 2, 5, 10 and so on, from the first in use to the last. */
GArray *histogram_bins(const Histogram *histogram);

void histogram_clear(Histogram *histogram);
