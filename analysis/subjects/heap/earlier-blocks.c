/*
 * Accounts for the blocks that were allocated before a trace begins, or during a gap in it. The
 * trace knows them only by stack, from the drain's summaries (probes/drain/live-heap.h).
 *
 * One summary is enough, and later ones are skipped, so no block is counted twice. In a snapshot it
 * may come at the very end. Until then the heap's levels lack a constant for each stack, which does
 * not change when the peak was. That constant is the offset that heap_close() adds.
 */
#include "analysis/profile/symbolize.h"
#include "analysis/profile/tables.h"
#include "analysis/subjects/heap/heap.h"

/* A summary has at most one entry for each stack of an arena. */
#define SUMMARY_ENTRIES_MAX (1 << 20)

static void add_sums(BlockSums *sums, const BlockSums *amount, double factor)
{
	sum_add(&sums->count, amount->count, factor);
	sum_add(&sums->bytes, amount->bytes, factor);
}

/* Counts blocks that were there all along. */
static void add_from_start(Heap *heap, HeapStackStats *stats, BlockSums amount, double factor)
{
	add_sums(&stats->earlier, &amount, factor);
	add_sums(&stats->live, &amount, factor);
	sum_add(&stats->offset, amount.bytes, factor);
	sum_add(&heap->earlier.offset, amount.bytes, factor);
}

/* Counts blocks that come or, with a negative @factor, go at @time. */
static void add_at(Heap *heap, HeapStackStats *stats, BlockSums amount, double factor,
		   uint64_t time)
{
	double bytes = factor * amount.bytes.value;

	add_sums(&stats->earlier, &amount, factor);
	sum_add(&stats->live.count, amount.count, factor);
	stats->live.bytes.variance += factor * amount.bytes.variance;
	heap->earlier.change += bytes;
	heap->earlier.is_sampled |= amount.bytes.variance > 0;
	/* To the peak and the curve, the amount is one block that was recorded exactly. */
	heap_change_level(
		heap, time,
		&(HeapBlock){ stats, round_bytes(fabs(bytes)), time, 1, .halves = PEAK_EXACT },
		bytes < 0 ? -1 : 1);
}

/* Even without a summary, a block that is freed must have been live until then. */
static void cover_releases(Heap *heap, HeapStackStats *stats)
{
	if (stats->earlier.bytes.value < 0)
		add_from_start(heap, stats, stats->earlier, -1);
}

static HeapStackStats *stats_of(Heap *heap, uint32_t stack)
{
	return set_get(HeapStackStats, heap->stack_stats, &stack);
}

bool earlier_blocks_are_wanted(const Heap *heap)
{
	const Image *image = heap->image;

	return !image->left_out && !image->filter.from && !image->filter.thread &&
	       !image->profile->under_is_span;
}

void earlier_blocks_begin_epoch(const Reading *reading)
{
	Heap *heap = heap_of(reading->image);
	EarlierBlocks *earlier = &heap->earlier;
	bool is_first = !earlier->epoch;

	earlier->epoch = MAX(event_number(reading->event, "number"), 1);
	if (!is_first)
		return;
	earlier->first_epoch_time = reading->time;
	earlier->are_known = earlier->epoch == 1;
	/* A trace that starts inside an epoch has only some of that epoch's allocations. */
	earlier->lacks_events |=
		!earlier->are_known && (heap->queued || g_hash_table_size(heap->blocks));
	earlier->until_epoch = earlier->lacks_events ? 0 : earlier->epoch;
}

void earlier_blocks_read_releases(const Reading *reading)
{
	Heap *heap = heap_of(reading->image);
	const EarlierBlocks *earlier = &heap->earlier;
	uint64_t interval = event_number(reading->event, "interval");
	struct heap_release release;
	struct block block;

	if (!earlier_blocks_are_wanted(heap) || !reading_block(reading, &block))
		return;
	for (const uint8_t *at = (const uint8_t *)block.words; at < block_end(&block);) {
		if (!heap_release_get(&at, block_end(&block), &release)) {
			reading_reject(reading);
			return;
		}
		if (earlier->epoch >= (uint64_t)earlier->until_epoch + release.epochs_ago ||
		    stack_is_lttngs(heap->image, release.stack))
			continue;
		if (release.sampled)
			heap->interval = interval;
		/* They get a queue of their own, because the thread's is in the order of time. */
		heap_add(heap,
			 &(HeapOp){ .time = reading->time + release.elapsed,
				    .size = release.size,
				    .stack = release.stack,
				    .tid = ~reading->tid,
				    .type = release.undone ? HEAP_RESTORE : HEAP_FREE,
				    .flags = HEAP_EARLIER | (release.sampled ? HEAP_SAMPLED : 0) });
	}
}

void earlier_blocks_apply(Heap *heap, const HeapOp *op)
{
	HeapStackStats *stats = stats_of(heap, op->stack);
	BlockSums amount = { 0 };

	if (stack_is_lttngs(heap->image, op->stack))
		return;
	if (heap->earlier.are_known && !stats->is_listed)
		stats = stats_of(heap, STACK_ID_LOST);
	heap_count_block(
		&amount.count, &amount.bytes, op->size,
		heap_sample_weight(op->size, op->flags & HEAP_SAMPLED ? heap->interval : 0));
	add_at(heap, stats, amount, op->type == HEAP_FREE ? -1 : 1, op->time);
}

/* After a gap, any block that the trace has shown may have been freed. */
static void forget_all(Heap *heap, uint64_t time)
{
	for_each_value(const HeapBlock *, block, heap->blocks)
		heap_change_live(heap, time, block, -1);
	g_hash_table_remove_all(heap->blocks);
	for_each_key(HeapStackStats *, stats, heap->stack_stats) {
		cover_releases(heap, stats);
		add_at(heap, stats, stats->earlier, -1, time);
		stats->is_listed = false;
	}
	heap->earlier.until_epoch = heap->earlier.epoch;
	heap->had_gap |= heap->gap_until != 0;
	heap->gap_until = 0;
}

static void apply_entry(Heap *heap, const struct heap_live *entry, uint64_t time)
{
	HeapStackStats *stats = stats_of(heap, entry->stack);
	BlockSums missing = { .count = { entry->count, entry->count_variance },
			      .bytes = { entry->bytes, entry->bytes_variance } };

	add_sums(&missing, &stats->live, -1);
	/* The last entry is the sum of all stacks that were not listed. */
	if (entry->stack == STACK_ID_LOST) {
		for_each_key(HeapStackStats *, other, heap->stack_stats) {
			if (other->is_listed || other == stats)
				continue;
			cover_releases(heap, other);
			add_sums(&missing, &other->live, -1);
		}
	}
	/* After a gap, the levels so far include some of these blocks. */
	if (heap->earlier.lacks_events)
		add_at(heap, stats, missing, 1, time);
	else
		add_from_start(heap, stats, missing, 1);
	stats->is_listed = true;
	stats->history = entry->history;
	stats->lacks_history = false;
	heap->earlier.is_sampled |= entry->count_variance > 0;
}

static void apply_summary(Heap *heap, const Reading *reading)
{
	EarlierBlocks *earlier = &heap->earlier;

	heap_release(heap, UINT64_MAX);
	if (earlier->lacks_events)
		forget_all(heap, reading->time);
	heap->history_from = event_number(reading->event, "since");
	for_each_key(HeapStackStats *, stats, heap->stack_stats) {
		stats->history = (struct heap_history){ 0 };
		stats->lacks_history = stats->live.count.value >= 0.5;
	}
	for_each_element(const struct heap_live *, entry, earlier->summary) {
		if (!stack_is_lttngs(heap->image, entry->stack))
			apply_entry(heap, entry, reading->time);
	}
	if (event_number(reading->event, "doubtful"))
		heap->gap_until = reading->time;
	earlier->is_partial = event_number(reading->event, "lacks_start");
	earlier->are_known = true;
	earlier->lacks_events = false;
}

/* A summary is of no use if the drain has forgotten blocks that the trace may still know. */
static bool is_news(const Heap *heap, const Reading *reading)
{
	const EarlierBlocks *earlier = &heap->earlier;

	if (!earlier_blocks_are_wanted(heap) ||
	    !filter_has_time(&heap->image->filter, reading->time) ||
	    event_number(reading->event, "since") >= earlier->first_epoch_time)
		return false;
	return !earlier->are_known ||
	       (earlier->lacks_events && !event_number(reading->event, "doubtful"));
}

void earlier_blocks_read_summary(const Reading *reading)
{
	Heap *heap = heap_of(reading->image);
	EarlierBlocks *earlier = &heap->earlier;
	uint64_t part = event_number(reading->event, "part");
	uint64_t since = event_number(reading->event, "since");
	struct heap_live entry;
	struct block block;

	/* The drain has forgotten the earlier blocks, so it will not tell when they are freed. */
	if (heap->history_from && since > heap->history_from)
		heap->gap_until = MAX(heap->gap_until, since);
	if (part == 0)
		g_array_set_size(earlier->summary, 0);
	else if (part != earlier->next_part)
		return;
	earlier->next_part = 0;
	if (!is_news(heap, reading) || !reading_block(reading, &block))
		return;
	for (const uint8_t *at = (const uint8_t *)block.words; at < block_end(&block);) {
		if (!heap_live_get(&at, block_end(&block), &entry) ||
		    earlier->summary->len == SUMMARY_ENTRIES_MAX) {
			reading_reject(reading);
			return;
		}
		if (!stack_is_lttngs(heap->image, entry.stack))
			g_array_append_val(earlier->summary, entry);
	}
	if (event_number(reading->event, "last"))
		apply_summary(heap, reading);
	else
		earlier->next_part = part + 1;
}

void earlier_blocks_close(Heap *heap)
{
	for_each_key(HeapStackStats *, stats, heap->stack_stats)
		cover_releases(heap, stats);
}
