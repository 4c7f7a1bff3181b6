#include "analysis/compare/gauge.h"

#include "analysis/subjects/cpu/cpu-profile.h"
#include "analysis/subjects/locks/lock-profile.h"

/* Of a kernel with 100 ticks a second. */
#define SLOWEST_TICK_NS 10000000

const MetricInfo *gauge_info(Gauge gauge)
{
	static const MetricInfo counts[] = {
		{ "lock-wait-count", UNIT_COUNT, "waits for mutexes, rwlocks and spinlocks",
		  "record with --locks=contended" },
		{ "other-wait-count", UNIT_COUNT,
		  "waits for conditions, semaphores, barriers and joins",
		  "record with --locks=contended" },
	};

	return gauge < METRICS ? metric_info(gauge) : &counts[gauge - METRICS];
}

const char *const *gauge_names(void)
{
	static const char *names[GAUGES + 1];

	for (Gauge gauge = 0; gauge < GAUGES; gauge++)
		names[gauge] = gauge_info(gauge)->name;
	return names;
}

bool gauge_is_of_heap(Gauge gauge)
{
	return gauge >= METRIC_ALLOC_COUNT && gauge <= METRIC_LIVE_BYTES;
}

bool gauge_is_of_calls(Gauge gauge)
{
	return gauge == METRIC_CALL_TIME || gauge == METRIC_CALL_COUNT;
}

static bool is_of_locks(Gauge gauge)
{
	return gauge == METRIC_LOCK_WAIT || gauge == METRIC_LOCK_BLAME || gauge >= METRICS;
}

static Coverage coverage_of(const Profile *profile, Gauge gauge)
{
	return profile->coverage[gauge < METRICS ? gauge : METRIC_LOCK_WAIT];
}

static uint64_t tick_ns(const Profile *profile, Gauge gauge)
{
	if (coverage_of(profile, gauge) != COVERAGE_SAMPLED || gauge_info(gauge)->unit != UNIT_NS)
		return 0;
	if (gauge != METRIC_CPU)
		return MAX(SLOWEST_TICK_NS, profile->cpu ? profile->cpu->period_ns : 0);
	/* The kernel may deliver fewer than were asked for. */
	return MAX(profile->cpu->period_ns, profile->cpu->cpu_ns / MAX(profile->cpu->samples, 1));
}

struct visit {
	GaugeVisitor *visit;
	void *data;
	uint64_t tick_ns;
};

static void visit_cost(const Stack *stack, uint64_t value, void *data)
{
	const struct visit *visit = data;

	if (value)
		visit->visit(stack, (Estimate){ value, (double)value * (double)visit->tick_ns },
			     visit->data);
}

static void visit_waits(const GPtrArray *locks, struct visit *visit)
{
	for (unsigned i = 0; i < locks->len; i++) {
		const GPtrArray *waiters = ((const LockRow *)locks->pdata[i])->waiters;

		for (unsigned j = 0; j < waiters->len; j++) {
			const WaiterRow *waiter = waiters->pdata[j];

			visit_cost(waiter->stack, waiter->waits, visit);
		}
	}
}

static void visit_heap(const HeapProfile *heap, Gauge gauge, const struct visit *visit)
{
	for (unsigned i = 0; heap && i < heap->rows->len; i++) {
		const HeapRow *row = heap->rows->pdata[i];

		if (row->figures[heap_figure_of((Metric)gauge)].value)
			visit->visit(row->stack, row->figures[heap_figure_of((Metric)gauge)],
				     visit->data);
	}
}

void gauge_visit(const Profile *profile, Gauge gauge, GaugeVisitor *visitor, void *data)
{
	struct visit visit = { visitor, data, tick_ns(profile, gauge) };

	if (gauge_is_of_heap(gauge))
		visit_heap(profile->heap, gauge, &visit);
	else if (gauge < METRICS)
		metric_visit(profile, gauge, visit_cost, &visit);
	else
		visit_waits(gauge == GAUGE_LOCK_WAIT_COUNT ? profile->locks : profile->waits,
			    &visit);
}

static void add(const Stack *stack, Estimate estimate, void *total)
{
	(void)stack;
	*(uint64_t *)total += estimate.value;
}

Sampling gauge_sampling(const Profile *profile, Gauge gauge)
{
	Sampling sampling = { coverage_of(profile, gauge), .tick_ns = tick_ns(profile, gauge) };

	if (gauge_is_of_heap(gauge) && profile->heap) {
		sampling.interval = profile->heap->interval;
		sampling.is_unknown = heap_figure_is_unknown(heap_figure_of((Metric)gauge),
							     profile->heap->has_gap);
	}
	gauge_visit(profile, gauge, add, &sampling.total);
	return sampling;
}

uint64_t sampling_margin(const Sampling *sampling, Estimate part)
{
	double variance = part.variance;

	/* A clock's ticks add up to the total for certain; chance decides only who gets them. */
	if (sampling->tick_ns && sampling->total)
		variance *= 1 - (double)part.value / (double)sampling->total;
	return (uint64_t)MIN(
		ceil(GAUGE_DEVIATIONS * (sqrt(MAX(variance, 0)) + (double)sampling->tick_ns)),
		0x1p62);
}

static enum subject subject_of(Gauge gauge)
{
	if (is_of_locks(gauge))
		return SUBJECT_LOCKS;
	if (gauge_is_of_heap(gauge))
		return SUBJECT_HEAP;
	return gauge_is_of_calls(gauge) ? SUBJECT_CALLS : SUBJECT_CPU;
}

static bool leaves_gap(const Profile *profile, const Note *note, Gauge gauge)
{
	if (note->hides)
		return note->hides & SUBJECT_BIT(subject_of(gauge));
	/* Whoever gives a window has said which part of the run counts. */
	if (g_str_equal(note->code, "began-late"))
		return !profile->selection.from_ns;
	if (g_str_equal(note->code, "still-running"))
		return !profile->selection.to_ns;
	if (g_str_equal(note->code, "heap-partial") || g_str_equal(note->code, "heap-doubtful"))
		return gauge_is_of_heap(gauge);
	if (g_str_equal(note->code, "locks-partial") || g_str_equal(note->code, "classic-locks") ||
	    g_str_equal(note->code, "classic-ignored"))
		return is_of_locks(gauge);
	if (g_str_equal(note->code, "classic-contexts"))
		return true;
	if (g_str_has_prefix(note->code, "call-"))
		return gauge_is_of_calls(gauge);
	if (g_str_has_prefix(note->code, "cpu-"))
		return tick_ns(profile, gauge);
	return note->is_loss;
}

void gauge_list_gaps(const Profile *profile, Gauge gauge, GPtrArray *reasons)
{
	for (unsigned i = 0; i < profile->notes->len; i++) {
		const Note *note = profile->notes->pdata[i];
		const char *remedy = g_str_equal(note->code, "began-late")
					     ? "; to judge a part of a run, say which with --from"
				     : g_str_equal(note->code, "still-running")
					     ? "; to judge a part of a run, say which with --to"
					     : "";

		if (leaves_gap(profile, note, gauge))
			g_ptr_array_add(reasons, g_strconcat(note->message, remedy, NULL));
	}
	for (unsigned i = 0; gauge_is_of_heap(gauge) && i < profile->processes->len; i++) {
		if (((const Process *)profile->processes->pdata[i])->classic) {
			g_ptr_array_add(reasons,
					g_strdup("classic events may miss aligned allocations; "
						 "use 'weft record --heap=exact'"));
			break;
		}
	}
}

uint64_t gauge_proven(const Profile *profile, Gauge gauge)
{
	return gauge == METRIC_PEAK_BYTES ? profile->heap->peak_proven : 0;
}

uint64_t gauge_missed(const Profile *profile, Gauge gauge)
{
	const CpuProfile *cpu = profile->cpu;

	return gauge == METRIC_CPU ? cpu->clock_ns - MIN(cpu->clock_ns, cpu->cpu_ns) : 0;
}

static bool has_blind_spot(const Profile *profile, enum subject subject)
{
	for (unsigned i = 0; i < profile->notes->len; i++) {
		if (((const Note *)profile->notes->pdata[i])->hides & SUBJECT_BIT(subject))
			return true;
	}
	return false;
}

const char *gauge_excess(const Profile *profile, Gauge gauge)
{
	if ((gauge == METRIC_PEAK_BYTES || gauge == METRIC_LIVE_BYTES) &&
	    has_blind_spot(profile, SUBJECT_HEAP))
		return "blocks may have been freed by calls that weft cannot see";
	if (gauge == METRIC_PEAK_BYTES && profile->heap->has_gap)
		return "frees may have been lost, which would raise the peak";
	if (gauge == METRIC_LIVE_BYTES && !profile->heap->exited)
		return "the trace ends before the program's exit, so blocks may yet have been freed";
	return NULL;
}
