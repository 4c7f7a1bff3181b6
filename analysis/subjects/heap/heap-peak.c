/*
 * A heap's peak, and each stack's share of it. The blocks that were recorded prove a peak, which is
 * the true one unless the heap was sampled. If it was, the peak is estimated, and gets a range.
 */
#include "analysis/subjects/heap/heap.h"

/* An account that has not changed since the last peak has what it had then. */
static void note_share(const HeapPeak *peak, HeapAccount *account)
{
	if (account->peaks_seen != peak->rises)
		account->figures[HEAP_PEAK_BYTES] = (Sum){ account->recorded_bytes, 0 };
	account->peaks_seen = peak->rises;
}

/* Until the first sample, every block was recorded exactly. */
static void begin_estimating(Heap *heap, uint64_t time)
{
	GHashTableIter iterator;
	HeapAccount *account;

	/* One trace always gives the same figures, but a fixed seed would be a bias of its own. */
	heap->peak.sampled = sampled_peak_new(heap->interval, (uint32_t)time);
	g_hash_table_iter_init(&iterator, heap->accounts);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&account))
		sampled_peak_change(heap->peak.sampled, account->peak_shares, time,
				    sum_estimate((Sum){ account->recorded_bytes, 0 }).value,
				    PEAK_EXACT, 1);
}

unsigned heap_peak_deal(Heap *heap, const HeapStep *sample)
{
	if (!heap->peak.sampled)
		begin_estimating(heap, sample->time);
	return sampled_peak_deal(heap->peak.sampled, sample->size);
}

/*
 * The top of the 95% interval for the heap as it is now. The number of samples has a Poisson
 * distribution, so even none leaves room for 3.7 times the interval.
 */
static double upper_bound(const Heap *heap)
{
	double interval = (double)heap->interval;

	return heap->live.value + 1.75 * interval +
	       DEVIATIONS_95 * sqrt(MAX(heap->live.variance, 0) + interval * interval);
}

void heap_peak_follow(Heap *heap, uint64_t time, const HeapBlock *block, int sign)
{
	HeapPeak *peak = &heap->peak;

	note_share(peak, block->account);
	block->account->recorded_bytes += sign * (double)block->size;
	if (heap->recorded_bytes > peak->proven) {
		peak->proven = heap->recorded_bytes;
		peak->time = time;
		peak->rises++;
	}
	if (peak->sampled)
		sampled_peak_change(peak->sampled, block->account->peak_shares, time, block->size,
				    block->halves, sign);
	/* The highest bound of all is at least that of the true peak's moment. */
	if (heap->interval && upper_bound(heap) > peak->high) {
		peak->high = upper_bound(heap);
		peak->likeliest_time = time;
	}
}

static Sum estimate_peak(const Heap *heap, GList *accounts)
{
	Sum total = { 0 };

	for (; accounts; accounts = accounts->next) {
		const HeapAccount *account = accounts->data;
		Sum share = sampled_peak_of(heap->peak.sampled, account->peak_shares);

		total.value += share.value;
		total.variance += share.variance;
	}
	return total;
}

/* The recorded blocks are the better answer unless the samples clearly show more. */
static void choose_value(Heap *heap, GList *accounts)
{
	HeapPeak *peak = &heap->peak;
	Sum estimate = estimate_peak(heap, accounts);
	double deviation = sqrt(MAX(estimate.variance, 0));

	if (peak->proven >= MAX(estimate.value - 1.5 * deviation, estimate.value / 3))
		return;
	peak->value = estimate.value;
	peak->deviation = deviation;
	peak->low = MAX(peak->proven, estimate.value - DEVIATIONS_95 * deviation);
	peak->high = MAX(peak->high, estimate.value + DEVIATIONS_95 * deviation);
	peak->time = peak->likeliest_time;
	for (; accounts; accounts = accounts->next) {
		HeapAccount *account = accounts->data;

		account->figures[HEAP_PEAK_BYTES] =
			sampled_peak_of(peak->sampled, account->peak_shares);
	}
}

void heap_peak_close(Heap *heap, uint64_t time)
{
	g_autoptr(GList) accounts = g_hash_table_get_values(heap->accounts);
	HeapPeak *peak = &heap->peak;

	for (GList *account = accounts; account; account = account->next)
		note_share(peak, account->data);
	peak->value = peak->low = peak->proven;
	peak->high = MAX(peak->high, heap->interval ? upper_bound(heap) : 0);
	peak->high = MAX(peak->high, peak->proven);
	if (peak->sampled) {
		sampled_peak_close(peak->sampled, time);
		choose_value(heap, accounts);
	}

	/* The stacks share a variance whose margin takes in the whole range. */
	double deviation = MAX(peak->high - peak->value, peak->value - peak->low) / DEVIATIONS_95;

	for (GList *account = accounts; account; account = account->next) {
		Sum *share = &((HeapAccount *)account->data)->figures[HEAP_PEAK_BYTES];

		share->variance = deviation * deviation * share->value / MAX(peak->value, 1);
	}
}
