/* The metrics of the heap subject. Each one's variant is the HeapFigure that it counts. */
#include "analysis/subjects/heap/heap-profile.h"

static const char *why_too_low(const Profile *profile)
{
	for_each_item(const Process *, process, profile->processes) {
		if (process->classic)
			return "classic events may miss aligned allocations; "
			       "use 'weft record --heap=exact'";
	}
	return NULL;
}

static const char *why_too_high(const Profile *profile, HeapFigure figure)
{
	const HeapProfile *heap = heap_profile(profile);

	if ((figure == HEAP_PEAK_BYTES || figure == HEAP_LIVE_BYTES) &&
	    profile_has_blind_spot(profile, &heap_subject))
		return "blocks may have been freed by calls that weft cannot see";
	if (figure == HEAP_PEAK_BYTES && heap->had_gap)
		return "frees may have been lost, which would raise the peak";
	if (figure == HEAP_LIVE_BYTES && !heap->exited)
		return "the trace ends before the program's exit, so blocks may yet have been freed";
	return NULL;
}

static Accuracy accuracy(const Profile *profile, const Metric *metric)
{
	const HeapProfile *heap = heap_profile(profile);

	return (Accuracy){
		.coverage = heap->interval ? COVERAGE_SAMPLED : COVERAGE_EXACT,
		.interval = heap->interval,
		.is_unknown = heap_figure_is_unknown(metric->variant, heap->has_gap),
		.proven = metric->variant == HEAP_PEAK_BYTES ? heap->peak_proven : 0,
		.why_too_low = why_too_low(profile),
		.why_too_high = why_too_high(profile, metric->variant),
	};
}

static void visit_rows(const Profile *profile, const Metric *metric, CostVisitor *visit, void *data)
{
	for_each_item(const HeapRow *, row, heap_profile(profile)->rows) {
		if (row->figures[metric->variant].value)
			visit(row->stack, row->figures[metric->variant], data);
	}
}

/* Peaks come at different times and do not add up, so a host has that of its highest process. */
static HostTotal host_total(const Profile *profile, const Metric *metric, const Host *host)
{
	HeapFigure figure = metric->variant;
	HostTotal total = { 0 };

	for_each_item(const HeapProcess *, process, heap_profile(profile)->processes) {
		uint64_t value = process->figures[figure].value;

		if (!host_has_process(host, process->process))
			continue;
		total.value =
			figure == HEAP_PEAK_BYTES ? MAX(total.value, value) : total.value + value;
		total.is_unknown |= heap_figure_is_unknown(figure, process->has_gap);
	}
	return total;
}

#define HEAP_METRIC(figure)                                                                  \
	.how_to_record = "record with --heap=exact", .subject = &heap_subject,               \
	.variant = (figure), .repeats_stacks = (figure) != HEAP_COUNT, .accuracy = accuracy, \
	.visit = visit_rows, .host_total = host_total, .page.colour = "heap"

const Metric alloc_count_metric = {
	.name = "alloc-count",
	.unit = UNIT_COUNT,
	.meaning = "allocations",
	HEAP_METRIC(HEAP_COUNT),
	.page.title = "Allocations",
	.page.subtitle = "by the stack that made them",
};

const Metric alloc_bytes_metric = {
	.name = "alloc-bytes",
	.unit = UNIT_BYTES,
	.meaning = "bytes allocated",
	HEAP_METRIC(HEAP_BYTES),
	.preference = 1,
	.page.title = "Bytes allocated",
	.page.subtitle = "whether freed or not",
};

const Metric peak_bytes_metric = {
	.name = "peak-bytes",
	.unit = UNIT_BYTES,
	.meaning = "bytes live at the heap's peak",
	HEAP_METRIC(HEAP_PEAK_BYTES),
	.page.title = "Heap peak",
	.page.subtitle = "what was live at that moment",
};

const Metric live_bytes_metric = {
	.name = "live-bytes",
	.unit = UNIT_BYTES,
	.meaning = "bytes live at exit",
	HEAP_METRIC(HEAP_LIVE_BYTES),
	.page.title = "Never freed",
	.page.subtitle = "in bytes",
};
