/*
 * What is compared and limited: the metrics, and counts of waits, with how far each can be trusted.
 * A Metric is a Gauge.
 */
#pragma once

#include "analysis/subjects/heap/heap-profile.h"

typedef unsigned Gauge;

/* The standard deviations in a margin. Among hundreds of rows, two would let many differ by chance.
 */
#define GAUGE_DEVIATIONS 3

enum {
	GAUGE_LOCK_WAIT_COUNT = METRICS,
	GAUGE_OTHER_WAIT_COUNT,
	GAUGES
};

const MetricInfo *gauge_info(Gauge gauge);

/* NULL-terminated. */
const char *const *gauge_names(void);

bool gauge_is_of_heap(Gauge gauge);
bool gauge_is_of_calls(Gauge gauge);

typedef void GaugeVisitor(const Stack *stack, Estimate estimate, void *data);

void gauge_visit(const Profile *profile, Gauge gauge, GaugeVisitor *visit, void *data);

/* How a trace measured a gauge. */
typedef struct {
	Coverage coverage;
	uint64_t total;
	uint64_t tick_ns;  /* What a sample stands for, if they were taken by a clock. */
	uint64_t interval; /* The mean bytes between samples, if they were taken by size. */
	bool is_unknown;   /* So much is missing that the total is not even an estimate. */
} Sampling;

Sampling gauge_sampling(const Profile *profile, Gauge gauge);

/* How far a part of the total may be off: three standard deviations, or 0 if it is exact. */
uint64_t sampling_margin(const Sampling *sampling, Estimate part);

/* Adds to @reasons, which owns them, why the trace may lack some of what it set out to record. */
void gauge_list_gaps(const Profile *profile, Gauge gauge, GPtrArray *reasons);

/* The least that the total can be, whatever the samples' margin. */
uint64_t gauge_proven(const Profile *profile, Gauge gauge);

/* How much is known to have been missed, wherever it was. */
uint64_t gauge_missed(const Profile *profile, Gauge gauge);

/* Why the trace may show more than there was, or NULL. */
const char *gauge_excess(const Profile *profile, Gauge gauge);
