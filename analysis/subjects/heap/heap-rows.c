/* Names the stacks of an image's closed heap, and merges their figures into the profile. */
#include "analysis/profile/symbolize.h"
#include "analysis/profile/tables.h"
#include "analysis/subjects/heap/heap.h"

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
}

static void move_to_runtime(Sum *figures, HeapFigure from)
{
	for (int i = 0; i < 2; i++) {
		sum_add(&figures[HEAP_RUNTIME_COUNT + i], figures[from + i], 1);
		figures[from + i] = (Sum){ 0 };
	}
}

static void add_stack(HeapProfile *profile, HeapProcess *process, Image *image,
		      HeapStackStats *stats, bool has_peak)
{
	const Stack *stack = symbolize_stack(image, stats->stack);
	HeapRow *row = set_get(HeapRow, profile->rows_by_stack, &stack);

	if (g_hash_table_size(profile->rows_by_stack) > profile->rows->len) {
		row->smallest = UINT64_MAX;
		g_ptr_array_add(profile->rows, row);
	}
	if (stack_allocates_for_runtime(row->stack)) {
		move_to_runtime(stats->figures, HEAP_LIVE_COUNT);
		move_to_runtime(stats->figures, HEAP_UNCERTAIN_COUNT);
	}
	row->smallest = MIN(row->smallest, stats->smallest);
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
static void copy_curve(GArray *values, const Curve *curve, const HeapPeak *peak)
{
	uint64_t top = peak->time > curve->from ? peak->time - curve->from : 0;

	g_array_set_size(values, curve->count);
	for (size_t step = 0; step < curve->count; step++) {
		bool has_peak = peak->sampled && step == top >> curve->step_bits;

		g_array_index(values, uint64_t, step) = round_bytes(
			has_peak ? peak->value : MIN(curve_value(curve, step), peak->value));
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
	copy_curve(profile->curve, &heap->curve, peak);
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

void heap_rows_add(Heap *heap)
{
	Image *image = heap->image;
	HeapProfile *profile = get_profile(image->profile);
	HeapProcess *process = g_new0(HeapProcess, 1);
	bool has_peak = adopt_peak(profile, heap);

	process->process = image->process;
	process->exited = image->end != END_DETACHED && !image->profile->selection.to_ns;
	process->sampled = heap->interval;
	process->has_gap = heap->gap_until && heap->gap_until >= heap->curve.from;
	g_ptr_array_insert(profile->processes, has_peak ? 0 : -1, process);
	count_live_blocks(heap);
	for_each_key(HeapStackStats *, stats, heap->stack_stats)
		add_stack(profile, process, image, stats, has_peak);
	for (size_t i = 0; i < HEAP_SIZE_CLASSES; i++) {
		estimate_add(&profile->sizes[i].count, sum_estimate(heap->sizes[i].count));
		estimate_add(&profile->sizes[i].bytes, sum_estimate(heap->sizes[i].bytes));
	}
	profile->interval = MAX(profile->interval, heap->interval);
	profile->unknown_frees += heap->unknown_frees;
	profile->exited &= process->exited;
	profile->has_gap |= process->has_gap;
	widen_peak(profile);
}
