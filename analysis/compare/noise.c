#include "analysis/compare/noise.h"

/* What the cost of a call's hooks, which is subtracted from its time, may vary by. */
#define HOOK_NOISE_NS 4

typedef struct {
	/* Chance adds to the figure in lumps of this size, such as a time slice lost to a
	 * neighbour. */
	double lump;
	/* The machine's load and speed move the whole figure by up to this part of it. */
	double drift;
	/* A change matters from this part of the whole on: of the total, or of the run's length. */
	double material;
} Noise;

static Noise noise_of(Gauge gauge, bool is_sampled)
{
	switch (gauge) {
	case METRIC_LOCK_WAIT:
	case METRIC_LOCK_BLAME:
		return (Noise){ 4e6, 0.25, 0.02 };
	case GAUGE_LOCK_WAIT_COUNT:
	case GAUGE_OTHER_WAIT_COUNT:
		return (Noise){ 4, 0.4, 0.02 };
	case METRIC_CALL_TIME:
	case METRIC_CPU:
		return (Noise){ 2e6, 0.15, 0.01 };
	case METRIC_PEAK_BYTES:
		/* It depends on how the threads happened to overlap. */
		return (Noise){ 0, 0.05, 0.02 };
	case METRIC_LIVE_BYTES:
		/* A new leak matters however small it is. */
		return (Noise){ 0, 0.01, is_sampled ? 0.01 : 0 };
	default:
		return (Noise){ 0, 0.01, is_sampled ? 0.01 : 0.001 };
	}
}

Gauge noise_companion(Gauge gauge)
{
	if (gauge == GAUGE_LOCK_WAIT_COUNT)
		return METRIC_LOCK_WAIT;
	return gauge == METRIC_CALL_TIME ? METRIC_CALL_COUNT : GAUGES;
}

/* Where a sampled heap shows nothing, it may have missed as much as a sample stands for. */
static double sampling_noise(const Summary *const *sides, Gauge gauge, enum side side,
			     const Change *change)
{
	const Sampling *sampling = &sides[side]->gauges[gauge].sampling;
	const GaugeSummary *others = sides[!side]->gauges;
	Estimate estimate = change->sides[side];

	if (sampling->interval && !estimate.value) {
		double weight = (double)sampling->interval;

		if (gauge == METRIC_ALLOC_COUNT)
			weight *= (double)others[METRIC_ALLOC_COUNT].sampling.total /
				  (double)MAX(others[METRIC_ALLOC_BYTES].sampling.total, 1);
		estimate.variance = weight * (double)change->sides[!side].value;
	}
	return (double)sampling_margin(sampling, estimate);
}

static double sum_of(const Change *change)
{
	return (double)change->sides[BEFORE].value + (double)change->sides[AFTER].value;
}

/* What a change must be a part of to matter, in the gauge's own unit. */
static double whole_of(const Summary *const *sides, Gauge gauge, const Change *change)
{
	double run_ns = (double)MAX(sides[BEFORE]->duration_ns, sides[AFTER]->duration_ns);
	double total = (double)MAX(sides[BEFORE]->gauges[gauge].sampling.total,
				   sides[AFTER]->gauges[gauge].sampling.total);
	double waited_ns = (double)change->companions[BEFORE] + (double)change->companions[AFTER];

	/* As many of these waits as would fill the run. */
	if (gauge == GAUGE_LOCK_WAIT_COUNT)
		return run_ns * sum_of(change) / MAX(waited_ns, 1);
	return gauge_info(gauge)->unit == UNIT_NS ? MAX(run_ns, total) : total;
}

uint64_t noise_margin(const Summary *const *sides, Gauge gauge, const Change *change)
{
	Noise noise = noise_of(gauge, sides[BEFORE]->gauges[gauge].sampling.interval ||
					      sides[AFTER]->gauges[gauge].sampling.interval);
	bool has_hooks = gauge == METRIC_CALL_TIME && !sides[AFTER]->gauges[gauge].sampling.tick_ns;
	double calls = (double)MAX(change->companions[BEFORE], change->companions[AFTER]);
	const double parts[] = {
		sampling_noise(sides, gauge, BEFORE, change),
		sampling_noise(sides, gauge, AFTER, change),
		GAUGE_DEVIATIONS * sqrt(noise.lump * sum_of(change)),
		noise.drift * (double)MAX(change->sides[BEFORE].value, change->sides[AFTER].value),
		has_hooks ? HOOK_NOISE_NS * calls : 0,
	};
	double margin = 0;

	/* The causes are independent. */
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		margin = hypot(margin, parts[i]);
	margin = MAX(margin, noise.material * whole_of(sides, gauge, change));
	return (uint64_t)MIN(margin, 0x1p62);
}
