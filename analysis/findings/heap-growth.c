/*
 * Finds the stacks that keep growing in a service, or a whole heap that only grows. Otherwise it
 * says how large the heap became.
 */
#include "analysis/findings/finder.h"
#include "analysis/subjects/heap/heap-profile.h"

#define MEBIBYTE (UINT64_C(1) << 20)
#define GROWTH_MIN MEBIBYTE
#define PEAK_SHOWN_MIN (16 * MEBIBYTE)

/* In a shorter run, growth cannot be told from starting up. */
#define DURATION_MIN_NS (100 * NS_PER_MS)

/* Each quarter of the run adds at least this share of the final size. Even growth adds 25%. */
#define PARTS 4
#define GROWTH_PERCENT_MIN 8

/* The size stays above this share of the highest so far, which allows for sampling. */
#define KEPT_PERCENT_MIN 75

#define STACKS_SHOWN 2

/* Returns the time from the curve's start until its process ended, or until --to. */
static uint64_t curve_duration_ns(const Profile *profile, const HeapProfile *heap)
{
	const Process *process = ((const HeapProcess *)heap->processes->pdata[0])->process;
	uint64_t end_ns = (uint64_t)process->ended_ns - (uint64_t)profile->began_ns;

	end_ns = MIN(end_ns, profile->selection.to_ns ?: UINT64_MAX);
	return end_ns - MIN(end_ns, heap->curve_from_ns);
}

/* The curve ends at the heap's last change, and its level holds from then on. */
static uint64_t level_at(const HeapProfile *heap, uint64_t ns)
{
	return g_array_index(heap->curve, uint64_t,
			     MIN(ns / heap->curve_step_ns, heap->curve->len - 1));
}

static bool ever_falls(const GArray *curve)
{
	uint64_t highest = 0;

	for_each_element(const uint64_t *, level, curve) {
		highest = MAX(highest, *level);
		if (highest >= GROWTH_MIN && *level < highest / 100 * KEPT_PERCENT_MIN)
			return true;
	}
	return false;
}

static bool only_grows(const HeapProfile *heap, uint64_t duration_ns)
{
	const HeapProcess *process = heap->processes->pdata[0];
	uint64_t live = process->figures[HEAP_LIVE_BYTES].value;
	uint64_t peak = heap->totals[HEAP_PEAK_BYTES].value;

	/* A piece may show only the rising edge of a sawtooth, and the stacks' trends know more. */
	if (process->began_earlier || process->lacks_start)
		return false;
	if (process->has_gap || !heap->curve->len || duration_ns < DURATION_MIN_NS ||
	    live < GROWTH_MIN || live < peak / 100 * KEPT_PERCENT_MIN || ever_falls(heap->curve))
		return false;
	/* The first part does not count, because every heap grows then. */
	for (unsigned part = 1; part < PARTS; part++) {
		if (level_at(heap, duration_ns / PARTS * (part + 1)) <
		    level_at(heap, duration_ns / PARTS * part) + live / 100 * GROWTH_PERCENT_MIN)
			return false;
	}
	return true;
}

static Finding *add_finding(Finder *finder, uint64_t live, bool is_estimate)
{
	Finding *finding = finder_add(finder, "heap-growth", EFFECT_MEMORY, live);

	finding->cure =
		"Free these blocks or bound their number, unless all are needed to the end.";
	finding->is_estimate = is_estimate;
	finding->is_disease = true;
	finding->report = &heap_report;
	finding->metric = &live_bytes_metric;
	return finding;
}

static const char *name_process(const Finder *finder, const HeapProfile *heap,
				const HeapProcess *process)
{
	return heap->processes->len > 1
		       ? finder_text(finder, " of process %s", process->process->label)
		       : "";
}

/* Returns false if the growing stacks of @process have too little to matter. */
static bool add_growing_stacks(Finder *finder, const HeapProfile *heap, const HeapProcess *process)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new();
	uint64_t per_hour = 0;
	Estimate live = { 0 };

	for_each_item(HeapGrowth *, row, heap->growing) {
		if (row->process != process)
			continue;
		g_ptr_array_add(rows, row);
		estimate_add(&live, row->live);
		per_hour += row->bytes_per_hour;
	}
	if (live.value < GROWTH_MIN)
		return false;

	Finding *finding = add_finding(finder, live.value, estimate_error(live));
	g_autofree char *rate = heap_format_rate(per_hour, estimate_error(live));

	finding->title =
		finder_text(finder, "the heap%s %s, by %s", name_process(finder, heap, process),
			    process->lacks_start ? "seems to grow" : "keeps growing", rate);
	if (process->lacks_start)
		finding->cure =
			"Record for longer: these blocks may replace older ones that weft cannot see.";
	for (unsigned i = 0; i < MIN(rows->len, STACKS_SHOWN); i++) {
		const HeapGrowth *row = rows->pdata[i];

		if (i == 0 || row->bytes_per_hour >= per_hour / 10)
			finding_add_evidence(
				finding, "allocated", row->stack,
				finder_text(finder, "%s of it",
					    finder_percent(finder, row->bytes_per_hour, per_hour)));
	}
	return true;
}

/* Of several workers that leak, only the one with the fastest stack is shown. */
static bool find_growing_stacks(Finder *finder, const HeapProfile *heap)
{
	g_autoptr(GHashTable) examined = g_hash_table_new(NULL, NULL);

	for_each_item(const HeapGrowth *, row, heap->growing) {
		if (g_hash_table_add(examined, (void *)row->process) &&
		    add_growing_stacks(finder, heap, row->process))
			return true;
	}
	return false;
}

static void add_growth(Finder *finder, const HeapProfile *heap, uint64_t duration_ns)
{
	const HeapProcess *process = heap->processes->pdata[0];
	uint64_t live = process->figures[HEAP_LIVE_BYTES].value;
	uint64_t late_growth = level_at(heap, duration_ns) - level_at(heap, duration_ns / 2);
	double per_second = (double)late_growth * 2 * NS_PER_S / (double)duration_ns;
	Finding *finding = add_finding(finder, live, process->sampled);
	/* Unlike the live bytes, those of the peak are this process's alone. */
	g_autoptr(GPtrArray) rows = heap_rank(heap, HEAP_PEAK_BYTES);

	finding->title =
		finder_text(finder, "the heap%s only grows, by %s a second",
			    name_process(finder, heap, process),
			    finder_amount(finder, (uint64_t)MIN(per_second, 0x1p63), UNIT_BYTES));
	for (unsigned i = 0; i < MIN(rows->len, STACKS_SHOWN); i++) {
		const HeapRow *row = rows->pdata[i];
		uint64_t bytes = row->figures[HEAP_PEAK_BYTES].value;

		if (i == 0 || bytes >= live / 10)
			finding_add_evidence(
				finding, "allocated", row->stack,
				finder_text(finder, "%s of it",
					    finder_percent(finder, bytes,
							   heap->totals[HEAP_PEAK_BYTES].value)));
	}
}

static void describe_peak(const Finder *finder, const HeapProfile *heap)
{
	Estimate peak = heap->totals[HEAP_PEAK_BYTES];
	g_autoptr(GPtrArray) rows = heap_rank(heap, HEAP_PEAK_BYTES);
	g_autofree char *size = format_figure(peak.value, UNIT_BYTES, estimate_error(peak));

	if (peak.value < PEAK_SHOWN_MIN || !rows->len)
		return;

	const HeapRow *row = rows->pdata[0];
	const char *share = finder_percent(finder, row->figures[HEAP_PEAK_BYTES].value, peak.value);

	finder->findings->memory =
		(Evidence){ "heap peak", row->stack, finder_text(finder, "%s of %s", share, size) };
}

void find_heap_growth(Finder *finder)
{
	const HeapProfile *heap = heap_profile(finder->profile);

	if (!heap || !heap->processes->len || find_growing_stacks(finder, heap))
		return;

	uint64_t duration_ns = curve_duration_ns(finder->profile, heap);

	if (only_grows(heap, duration_ns))
		add_growth(finder, heap, duration_ns);
	else
		describe_peak(finder, heap);
}
