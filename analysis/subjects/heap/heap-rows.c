/* Gives names to an image's heap accounts, and merges them with those of the other images. */
#include "analysis/profile/symbolize.h"
#include "analysis/subjects/heap/heap.h"

static HeapProfile *get_profile(Profile *profile)
{
	if (heap_profile(profile))
		return heap_profile(profile);
	profile_set_result(profile, &heap_subject, g_new(HeapProfile, 1));
	*heap_profile(profile) = (HeapProfile){
		.rows = g_ptr_array_new_with_free_func(g_free),
		.rows_by_stack = g_hash_table_new(NULL, NULL),
		.processes = g_ptr_array_new_with_free_func(g_free),
		.curve = g_array_new(false, false, sizeof(uint64_t)),
		.locks = g_ptr_array_new(),
		.under_holds = g_ptr_array_new(),
		.under_holders = g_ptr_array_new(),
		.exited = true,
	};
	return heap_profile(profile);
}

static HeapRow *get_row(HeapProfile *profile, const Stack *stack)
{
	HeapRow *row = g_hash_table_lookup(profile->rows_by_stack, stack);

	if (!row) {
		row = g_memdup2(&(HeapRow){ .stack = stack, .smallest = UINT64_MAX }, sizeof *row);
		g_hash_table_insert(profile->rows_by_stack, (void *)stack, row);
		g_ptr_array_add(profile->rows, row);
	}
	return row;
}

/* What an exec sweeps away is nobody's leak. */
static void count_live_blocks(const Heap *heap)
{
	GHashTableIter iterator;
	const HeapBlock *block;

	g_hash_table_iter_init(&iterator, heap->blocks);
	while (heap->image->end != END_EXECUTED &&
	       g_hash_table_iter_next(&iterator, NULL, (void **)&block)) {
		bool doubtful = block->time <= heap->doubt_until;
		Sum *sums =
			&block->account->figures[doubtful ? HEAP_DOUBTFUL_COUNT : HEAP_LIVE_COUNT];

		heap_count_block(&sums[0], &sums[1], block->size, block->weight);
	}
}

static void set_apart(Sum *figures, HeapFigure from)
{
	for (int i = 0; i < 2; i++) {
		figures[HEAP_RUNTIME_COUNT + i].value += figures[from + i].value;
		figures[HEAP_RUNTIME_COUNT + i].variance += figures[from + i].variance;
		figures[from + i] = (Sum){ 0 };
	}
}

static void add_account(HeapProfile *profile, HeapProcess *process, Image *image,
			HeapAccount *account, bool has_peak)
{
	HeapRow *row = get_row(profile, symbolize_stack(image, account->stack));

	if (stack_is_runtimes(row->stack)) {
		set_apart(account->figures, HEAP_LIVE_COUNT);
		set_apart(account->figures, HEAP_DOUBTFUL_COUNT);
	}
	row->smallest = MIN(row->smallest, account->smallest);
	row->largest = MAX(row->largest, account->largest);
	for (HeapFigure figure = 0; figure < HEAP_FIGURES; figure++) {
		Estimate estimate = sum_estimate(account->figures[figure]);

		/* Taking samples back leaves crumbs. */
		if (!estimate.value)
			continue;
		estimate_add(&process->figures[figure], estimate);
		if (figure == HEAP_PEAK_BYTES && !has_peak)
			continue;
		estimate_add(&row->figures[figure], estimate);
		estimate_add(&profile->totals[figure], estimate);
	}
}

static uint64_t to_bytes(double value)
{
	return sum_estimate((Sum){ value, 0 }).value;
}

/*
 * The highest of many estimates is likely to be a lucky one, so the more sampled processes there
 * are, the more clearly one must stand out. The largest of N normal errors is about sqrt(2 ln N)
 * deviations, and the difference of two estimates has twice the variance of one.
 */
static bool has_higher_peak(const HeapProfile *profile, const HeapPeak *peak)
{
	double luck = 2 * sqrt(log(MAX(profile->sampled_processes, 1))) * peak->deviation;

	return !profile->processes->len || MAX(peak->value - luck, peak->proven) >
						   (double)profile->totals[HEAP_PEAK_BYTES].value;
}

/* An estimated curve is noisy, and must not contradict the better estimate of its peak. */
static void copy_curve(GArray *values, const Curve *curve, const HeapPeak *peak)
{
	uint64_t top = peak->time > curve->from ? peak->time - curve->from : 0;

	g_array_set_size(values, curve->count);
	for (size_t step = 0; step < curve->count; step++) {
		bool has_peak = peak->sampled && step == top >> curve->step_bits;

		g_array_index(values, uint64_t, step) = to_bytes(
			has_peak ? peak->value : MIN(curve_value(curve, step), peak->value));
	}
}

/* Peaks of different processes come at different times, and do not add up. */
static bool take_over_peak(HeapProfile *profile, const Heap *heap)
{
	const HeapPeak *peak = &heap->peak;
	uint64_t zero = image_zero(heap->image);

	profile->sampled_processes += peak->sampled != NULL;
	profile->peak_high = MAX(profile->peak_high, to_bytes(peak->high));
	profile->peak_proven = MAX(profile->peak_proven, to_bytes(peak->proven));
	if (!has_higher_peak(profile, peak))
		return false;
	for (unsigned i = 0; i < profile->rows->len; i++)
		((HeapRow *)profile->rows->pdata[i])->figures[HEAP_PEAK_BYTES] = (Estimate){ 0 };
	profile->totals[HEAP_PEAK_BYTES] = (Estimate){ 0 };
	profile->peak_low = to_bytes(peak->low);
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

	/* The stacks' shares were rounded one by one. */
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
	bool has_peak = take_over_peak(profile, heap);
	GHashTableIter iterator;
	HeapAccount *account;

	process->process = image->process;
	process->exited = image->end != END_DETACHED && !image->profile->selection.to_ns;
	process->sampled = heap->interval;
	process->has_gap = heap->doubt_until && heap->doubt_until >= heap->curve.from;
	g_ptr_array_insert(profile->processes, has_peak ? 0 : -1, process);
	count_live_blocks(heap);
	g_hash_table_iter_init(&iterator, heap->accounts);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&account))
		add_account(profile, process, image, account, has_peak);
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
