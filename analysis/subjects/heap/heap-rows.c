/* Names the stacks of an image's closed heap, and merges their figures into the profile. */
#include "analysis/profile/symbolize.h"
#include "analysis/profile/tables.h"
#include "analysis/subjects/heap/heap.h"
#include "analysis/subjects/heap/trend.h"
#include "weft/clock.h"

/* In a shorter time, growth cannot be told from starting up. */
#define TREND_AGE_MIN_NS (100 * NS_PER_MS)

/* A whole run, up to the exit, gets trends only if it lasted for as long as a service might. */
#define TREND_LIFE_MIN_NS (10 * NS_PER_S)

static void free_under_lock(void *under)
{
	g_ptr_array_unref(((HeapUnderLock *)under)->stacks);
	g_free(under);
}

static HeapProfile *get_profile(Profile *profile)
{
	if (heap_profile(profile))
		return heap_profile(profile);
	profile_set_result(profile, &heap_subject, g_new(HeapProfile, 1));
	*heap_profile(profile) = (HeapProfile){
		.rows = g_ptr_array_new_with_free_func(g_free),
		.rows_by_stack = g_hash_table_new(g_int64_hash, g_int64_equal),
		.processes = g_ptr_array_new_with_free_func(g_free),
		.growing = g_ptr_array_new_with_free_func(g_free),
		.settled = g_ptr_array_new_with_free_func(g_free),
		.curve = g_array_new(false, false, sizeof(uint64_t)),
		.locks = g_ptr_array_new_with_free_func(free_under_lock),
		.named_holds = g_ptr_array_new_with_free_func(free_under_lock),
		.holder_details = g_ptr_array_new_with_free_func(free_under_lock),
		.exited = true,
	};
	return heap_profile(profile);
}

/* Blocks that were live at an exec are not leaks, so they are not counted. */
static void count_live_blocks(const Heap *heap)
{
	if (heap->image->end == END_EXECUTED)
		return;
	for_each_value(const HeapBlock *, block, heap->blocks) {
		bool uncertain = block->time <= heap->gap_until;
		Sum *sums =
			&block->stats->figures[uncertain ? HEAP_UNCERTAIN_COUNT : HEAP_LIVE_COUNT];

		heap_count_block(&sums[0], &sums[1], block->size, block->weight);
	}
	for_each_key(HeapStackStats *, stats, heap->stack_stats) {
		Sum *sums =
			&stats->figures[heap->gap_until ? HEAP_UNCERTAIN_COUNT : HEAP_LIVE_COUNT];

		/* Subtracting samples leaves rounding errors. */
		if (stats->earlier.count.value < 0.5) {
			stats->earlier = (BlockSums){ 0 };
			continue;
		}
		sum_add(&sums[0], stats->earlier.count, 1);
		sum_add(&sums[1], stats->earlier.bytes, 1);
	}
}

static void add_trend(HeapProfile *profile, const HeapProcess *process, const Heap *heap,
		      const HeapStackStats *stats, const Stack *stack)
{
	uint64_t age_ns = heap_age(heap, heap->closed_at);
	bool is_whole_life = process->exited && !process->began_earlier && !process->lacks_start;

	/* A summary has no history for the stacks that it leaves out, nor for their sum. */
	if (heap->history_from && (stats->lacks_history || stats->stack == STACK_ID_LOST))
		return;
	if (heap->image->end == END_EXECUTED ||
	    age_ns < (is_whole_life ? TREND_LIFE_MIN_NS : TREND_AGE_MIN_NS))
		return;

	Trend trend = trend_of(stats->history, age_ns, stats->live.bytes);
	HeapGrowth growth = { process, stack, sum_estimate(stats->live.bytes),
			      round_bytes(trend.bytes_per_second * 3600), trend.lasted_ns };

	if (trend.kind == TREND_GROWING)
		g_ptr_array_add(profile->growing, g_memdup2(&growth, sizeof growth));
	else if (trend.kind == TREND_SETTLED && !stack_allocates_for_runtime(stack))
		g_ptr_array_add(profile->settled, g_memdup2(&growth, sizeof growth));
}

static void move_to_runtime(Sum *figures, HeapFigure from)
{
	for (int i = 0; i < 2; i++) {
		sum_add(&figures[HEAP_RUNTIME_COUNT + i], figures[from + i], 1);
		figures[from + i] = (Sum){ 0 };
	}
}

static void add_stack(HeapProfile *profile, HeapProcess *process, const Heap *heap,
		      HeapStackStats *stats, bool has_peak)
{
	const Stack *stack = symbolize_stack(heap->image, stats->stack);
	HeapRow *row = set_get(HeapRow, profile->rows_by_stack, &stack);

	if (g_hash_table_size(profile->rows_by_stack) > profile->rows->len)
		g_ptr_array_add(profile->rows, row);
	if (stack_allocates_for_runtime(row->stack)) {
		move_to_runtime(stats->figures, HEAP_LIVE_COUNT);
		move_to_runtime(stats->figures, HEAP_UNCERTAIN_COUNT);
	} else if (!heap->gap_until && heap->image->end != END_EXECUTED) {
		estimate_add(&profile->earlier_bytes, sum_estimate(stats->earlier.bytes));
	}
	add_trend(profile, process, heap, stats, stack);
	if (stats->figures[HEAP_COUNT].value > 0)
		row->smallest = row->figures[HEAP_COUNT].value ? MIN(row->smallest, stats->smallest)
							       : stats->smallest;
	row->largest = MAX(row->largest, stats->largest);
	for (HeapFigure figure = 0; figure < HEAP_FIGURES; figure++) {
		Estimate estimate = sum_estimate(stats->figures[figure]);

		/* Subtracting samples leaves rounding errors, whose variance must not be added. */
		if (!estimate.value)
			continue;
		estimate_add(&process->figures[figure], estimate);
		if (figure == HEAP_PEAK_BYTES && !has_peak)
			continue;
		estimate_add(&row->figures[figure], estimate);
		estimate_add(&profile->totals[figure], estimate);
	}
}

/*
 * The highest of many estimates is probably too high by chance, so the more sampled processes there
 * are, the more clearly one must stand out. The largest of N normal errors is about sqrt(2 ln N)
 * deviations, and the difference of two estimates has twice the variance of one.
 */
static bool has_higher_peak(const HeapProfile *profile, const HeapPeak *peak)
{
	double excess = 2 * sqrt(log(MAX(profile->sampled_processes, 1))) * peak->deviation;

	return !profile->processes->len || MAX(peak->value - excess, peak->proven) >
						   (double)profile->totals[HEAP_PEAK_BYTES].value;
}

/* An estimated curve is noisy, and must not contradict the better estimate of its peak. */
static void copy_curve(GArray *values, const Heap *heap)
{
	const Curve *curve = &heap->curve;
	const HeapPeak *peak = &heap->peak;
	uint64_t top = peak->time > curve->from ? peak->time - curve->from : 0;

	g_array_set_size(values, curve->count);
	for (size_t step = 0; step < curve->count; step++) {
		bool has_peak = peak->sampled && step == top >> curve->step_bits;
		double value = curve_value(curve, step) + heap->earlier.offset.value;

		g_array_index(values, uint64_t, step) =
			round_bytes(has_peak ? peak->value : MIN(value, peak->value));
	}
}

/*
 * Makes this heap's peak the profile's if it is the highest so far, and returns whether it is. The
 * peaks of different processes come at different times, so they do not add up.
 */
static bool adopt_peak(HeapProfile *profile, const Heap *heap)
{
	const HeapPeak *peak = &heap->peak;
	uint64_t zero = image_zero(heap->image);

	profile->sampled_processes += peak->sampled != NULL;
	profile->peak_high = MAX(profile->peak_high, round_bytes(peak->high));
	profile->peak_proven = MAX(profile->peak_proven, round_bytes(peak->proven));
	if (!has_higher_peak(profile, peak))
		return false;
	for_each_item(HeapRow *, row, profile->rows)
		row->figures[HEAP_PEAK_BYTES] = (Estimate){ 0 };
	profile->totals[HEAP_PEAK_BYTES] = (Estimate){ 0 };
	profile->peak_low = round_bytes(peak->low);
	profile->peak_ns = peak->time > zero ? peak->time - zero : 0;
	profile->curve_from_ns = heap->curve.from > zero ? heap->curve.from - zero : 0;
	profile->curve_step_ns = UINT64_C(1) << heap->curve.step_bits;
	copy_curve(profile->curve, heap);
	return true;
}

/* Another process, or a spike that no sample caught, may have reached higher than the peak. */
static void widen_peak(HeapProfile *profile)
{
	Estimate *peak = &profile->totals[HEAP_PEAK_BYTES];

	/* The stacks' parts were rounded one by one, so their sum may lie outside the range. */
	profile->peak_low = MIN(profile->peak_low, peak->value);
	profile->peak_high = MAX(profile->peak_high, peak->value);

	double deviation = (double)(profile->peak_high - peak->value) / DEVIATIONS_95;

	peak->variance = MAX(peak->variance, deviation * deviation);
}

/* A summary can name a stack that has nothing to show. */
static bool has_figures(const HeapStackStats *stats)
{
	for (HeapFigure figure = 0; figure < HEAP_FIGURES; figure++) {
		if (sum_estimate(stats->figures[figure]).value)
			return true;
	}
	return false;
}

void heap_rows_add(Heap *heap)
{
	Image *image = heap->image;
	HeapProfile *profile = get_profile(image->profile);
	HeapProcess *process = g_new0(HeapProcess, 1);
	bool has_peak = adopt_peak(profile, heap);

	process->process = image->process;
	process->exited = image->end != END_DETACHED && !image->profile->selection.to_ns;
	process->began_earlier = heap->history_from != 0;
	process->lacks_start = !heap->earlier.are_known || heap->earlier.is_partial ||
			       image->was_joined || image->filter.from;
	process->sampled = heap->interval;
	process->has_gap = heap->gap_until && heap->gap_until >= heap->curve.from;
	g_ptr_array_insert(profile->processes, has_peak ? 0 : -1, process);
	count_live_blocks(heap);
	for_each_key(HeapStackStats *, stats, heap->stack_stats) {
		if (has_figures(stats))
			add_stack(profile, process, heap, stats, has_peak);
	}
	for (size_t i = 0; i < HEAP_SIZE_CLASSES; i++) {
		estimate_add(&profile->sizes[i].count, sum_estimate(heap->sizes[i].count));
		estimate_add(&profile->sizes[i].bytes, sum_estimate(heap->sizes[i].bytes));
	}
	profile->interval = MAX(profile->interval, heap->interval);
	profile->unknown_frees += heap->unknown_frees;
	profile->exited &= process->exited;
	profile->has_gap |= process->has_gap;
	profile->had_gap |= process->has_gap || heap->had_gap;
	profile->lacks_summary |=
		heap->earlier.epoch && !heap->earlier.are_known && earlier_blocks_are_wanted(heap);
	widen_peak(profile);
}
