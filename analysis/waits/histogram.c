#include "analysis/waits/histogram.h"

struct bucket {
	uint64_t floor;
	uint64_t max;
	uint64_t count;
};

static uint64_t floor_of(uint64_t value, int bits)
{
	int dropped = MAX(0, 64 - __builtin_clzll(value | 1) - bits);

	return value >> dropped << dropped;
}

static struct bucket *find_bucket(GArray *buckets, uint64_t floor)
{
	unsigned low = 0;

	/* No branch depends on the values, because the CPU could not predict it. */
	for (unsigned left = buckets->len; left; left /= 2)
		low += (left - left / 2) *
		       (g_array_index(buckets, struct bucket, low + left / 2).floor < floor);
	if (low == buckets->len || g_array_index(buckets, struct bucket, low).floor != floor)
		g_array_insert_vals(buckets, low, &(struct bucket){ .floor = floor }, 1);
	return &g_array_index(buckets, struct bucket, low);
}

void histogram_count(Histogram *histogram, uint64_t value, uint64_t times)
{
	if (!histogram->buckets)
		histogram->buckets = g_array_new(FALSE, FALSE, sizeof(struct bucket));

	struct bucket *bucket = find_bucket(histogram->buckets, floor_of(value, HISTOGRAM_BITS));

	bucket->count += times;
	bucket->max = MAX(bucket->max, value);
	histogram->count += times;
}

void histogram_add(Histogram *histogram, uint64_t value)
{
	histogram_count(histogram, value, 1);
	histogram->sum += value;
	histogram->max = MAX(histogram->max, value);
}

void histogram_merge(Histogram *histogram, const Histogram *other)
{
	for (unsigned i = 0; other->buckets && i < other->buckets->len; i++) {
		const struct bucket *bucket = &g_array_index(other->buckets, struct bucket, i);

		histogram_count(histogram, bucket->max, bucket->count);
	}
	histogram->sum += other->sum;
	histogram->max = MAX(histogram->max, other->max);
}

uint64_t histogram_percentile(const Histogram *histogram, unsigned percent)
{
	uint64_t seen = 0;

	for (unsigned i = 0; histogram->buckets && i < histogram->buckets->len; i++) {
		const struct bucket *bucket = &g_array_index(histogram->buckets, struct bucket, i);

		seen += bucket->count;
		if (seen * 100 >= histogram->count * percent)
			return MIN(bucket->max, histogram->max);
	}
	return 0;
}

void histogram_list(const Histogram *histogram, int bits, GArray *counts)
{
	HistogramCount merged = { 0 };

	for (unsigned i = 0; histogram->buckets && i < histogram->buckets->len; i++) {
		const struct bucket *bucket = &g_array_index(histogram->buckets, struct bucket, i);

		if (merged.count && floor_of(bucket->max, bits) != floor_of(merged.value, bits)) {
			g_array_append_val(counts, merged);
			merged.count = 0;
		}
		merged = (HistogramCount){ bucket->max, merged.count + bucket->count };
	}
	if (merged.count)
		g_array_append_val(counts, merged);
}

static uint64_t next_edge(uint64_t edge)
{
	uint64_t digit = edge;

	while (digit >= 10)
		digit /= 10;
	if (edge > UINT64_MAX / 3)
		return UINT64_MAX;
	return digit == 2 ? edge / 2 * 5 : MAX(2 * edge, 1);
}

GArray *histogram_bins(const Histogram *histogram)
{
	GArray *bins = g_array_new(FALSE, FALSE, sizeof(HistogramBin));
	HistogramBin bin = { 0, 1, 0 };

	for (unsigned i = 0; histogram->buckets && i < histogram->buckets->len; i++) {
		const struct bucket *bucket = &g_array_index(histogram->buckets, struct bucket, i);

		while (bucket->max >= bin.to && bin.to != UINT64_MAX) {
			if (bin.count || bins->len)
				g_array_append_val(bins, bin);
			bin = (HistogramBin){ bin.to, next_edge(bin.to), 0 };
		}
		bin.count += bucket->count;
	}
	if (bin.count)
		g_array_append_val(bins, bin);
	return bins;
}

void histogram_clear(Histogram *histogram)
{
	if (histogram->buckets)
		g_array_unref(histogram->buckets);
	*histogram = (Histogram){ 0 };
}
