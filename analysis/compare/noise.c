/*
 * Says how far two runs of one program may differ by chance. There is only one run on each side, so
 * the noise cannot be measured, and is modelled for each metric. docs/compare.md has the rules.
 */
#include "analysis/compare/difference.h"
#include "analysis/subjects/calls/calls-profile.h"
#include "analysis/subjects/heap/heap-profile.h"
#include "analysis/subjects/memory/memory-profile.h"
#include "analysis/subjects/threads/threads-profile.h"

/* How much the cost of a call's hooks may vary. That cost is subtracted from the call's time. */
#define HOOK_NOISE_NS 4

/* About the most that a call takes, if it was found too small to time. */
#define UNTIMED_CALL_NS 30

/* How long the scheduler may keep a thread from running. */
#define TIME_SLICE_NS 4e6

/* Locks whose waits are shorter than this on average are busy: they change hands all the time. */
#define BUSY_WAIT_NS 1e6

/* Bounds on the noise that threads add, so that a large change shows in any program. */
#define STALLED_THREADS_MAX 3
#define BACKLOG_PART_MAX 0.25

typedef struct {
	/* Chance adds to the figure in steps of this size, such as one lost time slice. */
	double step;
	/* The machine's load and speed move the whole figure by up to this part of it. */
	double drift;
	/* A change matters only if it is at least this part of reference_amount(). */
	double min_share;
} Noise;

static double total_of(const Summary *const *sides, const Metric *metric, enum side side)
{
	return (double)summary_metric(sides[side], metric)->accuracy.total;
}

static double threads_of(const Summary *const *sides)
{
	return (double)MAX(sides[BEFORE]->threads, sides[AFTER]->threads);
}

/* How much of @amount falls in one time slice, if it is spread evenly over the run. */
static double per_slice(const Summary *summary, uint64_t amount)
{
	return (double)amount * TIME_SLICE_NS / MAX((double)summary->duration_ns, TIME_SLICE_NS);
}

/* When the holder of a busy lock is preempted, the other threads soon all wait for it. */
static double stalled_threads(const Summary *const *sides)
{
	double waited_ns = 0;
	double waits = 0;

	for (enum side side = 0; side < SIDES; side++) {
		waited_ns += total_of(sides, &lock_wait_metric, side);
		waits += total_of(sides, &lock_wait_count_metric, side);
	}
	return waited_ns < BUSY_WAIT_NS * waits
		       ? CLAMP(threads_of(sides) - 1, 1, STALLED_THREADS_MAX)
		       : 1;
}

/* Two threads may spend a time slice in step, and never wait, or out of step, and always wait. */
static double waits_per_slice(const Summary *const *sides, const Change *change)
{
	return MAX(per_slice(sides[BEFORE], change->sides[BEFORE].value),
		   per_slice(sides[AFTER], change->sides[AFTER].value));
}

/* Returns the bytes that pile up while the thread that frees them misses a time slice. */
static double backlog_bytes(const Summary *const *sides, const Change *change)
{
	double lower_peak = MIN(total_of(sides, &peak_bytes_metric, BEFORE),
				total_of(sides, &peak_bytes_metric, AFTER));
	double backlog = 0;

	for (enum side side = 0; side < SIDES; side++) {
		uint64_t allocated = change->related[side];
		uint64_t short_lived = allocated - MIN(allocated, change->sides[side].value);

		backlog = MAX(backlog, per_slice(sides[side], short_lived));
	}
	return MIN(backlog, BACKLOG_PART_MAX * lower_peak);
}

static Noise noise_of(const Summary *const *sides, const Metric *metric, const Change *change)
{
	bool is_sampled = summary_metric(sides[BEFORE], metric)->accuracy.interval ||
			  summary_metric(sides[AFTER], metric)->accuracy.interval;

	if (metric == &lock_wait_metric || metric == &lock_blame_metric)
		return (Noise){ TIME_SLICE_NS * stalled_threads(sides), 0.25, 0.02 };
	/* Which change matters depends on the time waited. See waits_that_matter(). */
	if (metric == &lock_wait_count_metric)
		return (Noise){ 4, 0.4, 0 };
	if (metric == &other_wait_count_metric)
		return (Noise){ MAX(4, waits_per_slice(sides, change)), 0.4, 0.02 };
	/* With several threads, the peak depends on how they happened to overlap. */
	if (metric == &peak_bytes_metric && threads_of(sides) > 1)
		return (Noise){ backlog_bytes(sides, change), 0.2, 0.02 };
	if (metric == &peak_bytes_metric)
		return (Noise){ 0, 0.05, 0.02 };
	if (metric == &mapped_bytes_metric)
		return (Noise){ 0, threads_of(sides) > 1 ? 0.2 : 0.05, 0.02 };
	/* A new leak matters however small it is. */
	if (metric == &live_bytes_metric)
		return (Noise){ 0, 0.01, is_sampled ? 0.01 : 0 };
	/* Whatever else the machine is doing decides how long a thread waits for a CPU. */
	if (metric == &runnable_time_metric)
		return (Noise){ TIME_SLICE_NS, 0.5, 0.1 };
	/* One thread's delay keeps the others waiting. */
	if (metric->is_mostly_idle && metric->unit == UNIT_NS)
		return (Noise){ TIME_SLICE_NS, 0.25, 0.02 };
	/* Any other metric has the noise that is usual for its unit. */
	if (metric->unit == UNIT_NS)
		return (Noise){ 2e6, 0.15, 0.01 };
	return (Noise){ 0, 0.01, is_sampled ? 0.01 : 0.001 };
}

const Metric *noise_related_metric(const Metric *metric)
{
	if (metric == &lock_wait_count_metric)
		return &lock_wait_metric;
	if (metric == &peak_bytes_metric)
		return &alloc_bytes_metric;
	return metric == &call_time_metric ? &call_count_metric : NULL;
}

/* Where a sampled heap shows nothing, it may have missed as much as a sample stands for. */
static double sampling_noise(const Summary *const *sides, const Metric *metric, enum side side,
			     const Change *change)
{
	const Accuracy *accuracy = &summary_metric(sides[side], metric)->accuracy;
	Estimate estimate = change->sides[side];

	if (accuracy->interval && !estimate.value) {
		double weight = (double)accuracy->interval;

		if (metric == &alloc_count_metric)
			weight *= total_of(sides, &alloc_count_metric, !side) /
				  MAX(total_of(sides, &alloc_bytes_metric, !side), 1);
		estimate.variance = weight * (double)change->sides[!side].value;
	}
	return (double)uncertainty_margin(accuracy, estimate);
}

static double sum_of(const Change *change)
{
	return (double)change->sides[BEFORE].value + (double)change->sides[AFTER].value;
}

/* Returns the metric's total, or for a time the length of the run if that is longer. */
static double reference_amount(const Summary *const *sides, const Metric *metric)
{
	double run_ns = (double)MAX(sides[BEFORE]->duration_ns, sides[AFTER]->duration_ns);
	double total = MAX(total_of(sides, metric, BEFORE), total_of(sides, metric, AFTER));

	return metric->unit == UNIT_NS ? MAX(run_ns, total) : total;
}

/* Returns the largest change that is chance or too small to matter, for this figure alone. */
static double own_margin(const Summary *const *sides, const Metric *metric, const Change *change)
{
	Noise noise = noise_of(sides, metric, change);
	bool has_hooks = metric == &call_time_metric &&
			 !summary_metric(sides[AFTER], metric)->accuracy.tick_ns;
	double calls = (double)MAX(change->related[BEFORE], change->related[AFTER]) +
		       (double)MAX(change->untimed_callees[BEFORE], change->untimed_callees[AFTER]);
	const double parts[] = {
		sampling_noise(sides, metric, BEFORE, change),
		sampling_noise(sides, metric, AFTER, change),
		MARGIN_DEVIATIONS * sqrt(noise.step * sum_of(change)),
		noise.drift * (double)MAX(change->sides[BEFORE].value, change->sides[AFTER].value),
		has_hooks ? HOOK_NOISE_NS * calls : 0,
	};
	double margin = 0;

	/* The causes are independent. */
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		margin = hypot(margin, parts[i]);
	return MAX(margin, noise.min_share * reference_amount(sides, metric));
}

/* Returns how many waits of the mean length it takes to change the time waited beyond noise. */
static double waits_that_matter(const Summary *const *sides, const Change *change)
{
	enum side more = change->sides[AFTER].value > change->sides[BEFORE].value ? AFTER : BEFORE;
	double mean_ns =
		(double)MAX(change->related[more], 1) / (double)MAX(change->sides[more].value, 1);
	Change waited = { 0 };

	for (enum side side = 0; side < SIDES; side++)
		waited.sides[side].value = (uint64_t)(mean_ns * (double)change->sides[side].value);
	return own_margin(sides, &lock_wait_metric, &waited) / mean_ns;
}

uint64_t noise_margin(const Summary *const *sides, const Metric *metric, const Change *change)
{
	double margin = own_margin(sides, metric, change);
	enum side lower = change->sides[AFTER].value < change->sides[BEFORE].value ? AFTER : BEFORE;

	/* The side that rose may only have explained what the other could not. */
	if (metric->subject == &threads_subject)
		margin += (double)summary_metric(sides[lower], metric)->accuracy.missed;
	/* The side that fell may only have passed time to a caller, or not got it from a callee. */
	margin += UNTIMED_CALL_NS * (double)change->untimed[lower];
	if (!change->untimed_callees[lower])
		margin += UNTIMED_CALL_NS * (double)change->untimed_callees[!lower];
	if (metric == &lock_wait_count_metric)
		margin = MAX(margin, waits_that_matter(sides, change));
	return (uint64_t)MIN(margin, 0x1p62);
}
