/*
 * Finds a heap's peak, and each stack's part of it. The recorded blocks prove a peak, which is the
 * true one unless the heap was sampled. If it was, the peak is estimated and gets a range.
 */
#include "analysis/subjects/heap/heap.h"

/* Saves a stack's part of the peak just before its first change since that peak. */
static void save_peak_part(const HeapPeak *peak, HeapStackStats *stats)
{
	if (stats->peaks_seen != peak->rises)
		stats->figures[HEAP_PEAK_BYTES] = (Sum){ stats->recorded_bytes, 0 };
	stats->peaks_seen = peak->rises;
}

unsigned heap_peak_assign(Heap *heap, const HeapOp *sample)
{
	HeapPeak *peak = &heap->peak;

	if (!peak->sampled) {
		/* The time is a repeatable seed for one trace, without a fixed seed's bias. */
		peak->sampled = sampled_peak_new(heap->interval, (uint32_t)sample->time);
		/* Until the first sample, every block was recorded exactly. */
		for_each_key(HeapStackStats *, stats, heap->stack_stats)
			sampled_peak_change(peak->sampled, stats->peak_parts, sample->time,
					    round_bytes(fabs(stats->recorded_bytes)), PEAK_EXACT,
					    stats->recorded_bytes < 0 ? -1 : 1);
	}
	return sampled_peak_assign(peak->sampled, sample->size);
}

/*
 * Returns the top of the 95% interval for the heap's current size. The number of samples has a
 * Poisson distribution, so even a heap with no samples may hold 3.7 times the sampling interval.
 */
static double upper_bound(const Heap *heap)
{
	double interval = (double)heap->interval;

	return heap->live.value + 1.75 * interval +
	       DEVIATIONS_95 * sqrt(MAX(heap->live.variance, 0) + interval * interval);
}

void heap_peak_update(Heap *heap, uint64_t time, const HeapBlock *block, int sign)
{
	HeapPeak *peak = &heap->peak;

	save_peak_part(peak, block->stats);
	block->stats->recorded_bytes += sign * (double)block->size;
	if (heap->recorded_bytes > peak->proven) {
		peak->proven = heap->recorded_bytes;
		peak->time = time;
		peak->rises++;
	}
	if (peak->sampled)
		sampled_peak_change(peak->sampled, block->stats->peak_parts, time, block->size,
				    block->halves, sign);
	/* The highest bound at any time is at least the bound at the time of the true peak. */
	if (heap->interval && upper_bound(heap) > peak->high) {
		peak->high = upper_bound(heap);
		peak->likeliest_time = time;
	}
}

/* The recorded blocks are the better answer unless the samples clearly show more. */
static void choose_value(Heap *heap)
{
	g_autoptr(GList) all = g_hash_table_get_values(heap->stack_stats);
	HeapPeak *peak = &heap->peak;
	Sum estimate = { 0 };

	for (const GList *link = all; link; link = link->next) {
		const HeapStackStats *stats = link->data;

		sum_add(&estimate, sampled_peak_of(peak->sampled, stats->peak_parts), 1);
	}

	double deviation = sqrt(MAX(estimate.variance, 0));

	if (peak->proven >= MAX(estimate.value - 1.5 * deviation, estimate.value / 3))
		return;
	peak->value = estimate.value;
	peak->deviation = deviation;
	peak->low = MAX(peak->proven, estimate.value - DEVIATIONS_95 * deviation);
	peak->high = MAX(peak->high, estimate.value + DEVIATIONS_95 * deviation);
	peak->time = peak->likeliest_time;
	for_each_key(HeapStackStats *, stats, heap->stack_stats)
		stats->figures[HEAP_PEAK_BYTES] = sampled_peak_of(peak->sampled, stats->peak_parts);
}

/* Adds the blocks that were live before the trace began. See earlier-blocks.c. */
static void add_offsets(Heap *heap)
{
	HeapPeak *peak = &heap->peak;
	Sum offset = heap->earlier.offset;
	double margin = DEVIATIONS_95 * sqrt(MAX(offset.variance, 0));

	for_each_key(HeapStackStats *, stats, heap->stack_stats)
		stats->figures[HEAP_PEAK_BYTES].value += stats->offset.value;
	peak->low = peak->value + offset.value - hypot(peak->value - peak->low, margin);
	peak->high = peak->value + offset.value + hypot(peak->high - peak->value, margin);
	peak->value += offset.value;
	if (!heap->earlier.is_sampled)
		peak->proven += offset.value;
}

void heap_peak_close(Heap *heap, uint64_t time)
{
	HeapPeak *peak = &heap->peak;

	for_each_key(HeapStackStats *, stats, heap->stack_stats)
		save_peak_part(peak, stats);
	peak->value = peak->low = peak->proven;
	peak->high = MAX(peak->high, heap->interval ? upper_bound(heap) : 0);
	peak->high = MAX(peak->high, peak->proven);
	if (peak->sampled) {
		sampled_peak_close(peak->sampled, time);
		choose_value(heap);
	}
	add_offsets(heap);

	/* The variance is set so that its margin covers the range, and divided among the stacks. */
	double deviation = MAX(peak->high - peak->value, peak->value - peak->low) / DEVIATIONS_95;

	for_each_key(HeapStackStats *, stats, heap->stack_stats) {
		Sum *part = &stats->figures[HEAP_PEAK_BYTES];

		part->variance = deviation * deviation * part->value / MAX(peak->value, 1);
	}
}
