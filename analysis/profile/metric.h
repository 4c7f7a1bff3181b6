/*
 * A metric is something that can be counted by stack, such as the time waited for locks.
 *
 * Each subject defines its own metrics. A metric describes itself fully, so export, annotate, diff,
 * check and the page can treat all of them alike.
 */
#pragma once

#include "analysis/profile/estimate.h"
#include "analysis/profile/hosts.h"

/* No list of metrics is longer. */
#define METRICS_MAX 32

/* The code of the note that names the functions with untimed calls. See Metric.untimed. */
#define COUNTED_ONLY_NOTE "counted-only"

typedef enum {
	UNIT_NS,
	UNIT_BYTES,
	UNIT_COUNT
} Unit;

typedef enum {
	COVERAGE_NONE,    /* The metric was not recorded. */
	COVERAGE_SAMPLED, /* The values are estimates, so a zero proves nothing. */
	COVERAGE_EXACT,
} Coverage;

typedef enum {
	STACKS_UNWOUND,      /* They were unwound in a wrapper, so every frame is at a call. */
	STACKS_SAMPLED,      /* The innermost frame is wherever the thread was running. */
	STACKS_INSTRUMENTED, /* They have only the functions that call the hooks. */
} StackSource;

/* How a trace measured a metric. Events that the trace has lost are in the profile's notes. */
typedef struct {
	Coverage coverage;
	uint64_t total;     /* metric_accuracy() fills this in. It ignores --under. */
	bool is_part;       /* --under names a span, and @total has only what lies in that. */
	uint64_t tick_ns;   /* The time that a sample stands for, if a clock took the samples. */
	uint64_t interval;  /* The mean bytes between samples, if they were taken by size. */
	bool is_unknown;    /* So much is missing that the total is not even an estimate. */
	uint64_t proven;    /* The least that the total can be, whatever the samples' margin. */
	uint64_t missed;    /* The amount that is known to be missing, in stacks unknown. */
	bool has_all_waits; /* It has more kinds of wait than the metric's @pthread_only. */
	const char *why_too_low; /* Each of these is a sentence, or NULL. */
	const char *why_too_high;
} Accuracy;

/* A metric's total on one host. */
typedef struct {
	uint64_t value;
	bool is_unknown;
} HostTotal;

/*
 * @cost belongs to the innermost frame, and is never zero. The frames last as long as the profile,
 * but @stack itself may not outlast the call.
 */
typedef void CostVisitor(const Stack *stack, Estimate cost, void *data);

struct Metric {
	const char *name;
	Unit unit;
	const char *meaning;
	const char *how_to_record; /* It gives the exact way, if there is one. */
	const Subject *subject;
	unsigned variant; /* For the subject's own use, when its metrics share their functions. */
	StackSource stacks;
	int preference;           /* With no --metric, weft annotate tries the highest first. */
	uint64_t least_preferred; /* A smaller cost gives way to the other preferred metrics. */
	bool compare_only;   /* Only weft diff and weft check offer it. It needs no @host_total. */
	bool repeats_stacks; /* Another metric has all of its stacks. */
	bool repeats_total;  /* Another metric has the same total. */
	bool applies_under;  /* Its @visit has already left out what --under does not select. */
	bool narrows_host_total; /* Its @host_total honours --under, although @visit does not. */
	/* Waiting for work counts too, so it decides the verdict of weft diff only if it is named.
	 */
	bool is_mostly_idle;
	/*
	 * The part of it that a recording with --waits=off has too, as a metric that is in no list.
	 * It is NULL if --waits makes no difference.
	 */
	const Metric *pthread_only;
	/*
	 * A metric in no list that counts the calls whose cost went to a caller, because they were
	 * counted only. The innermost function of such a stack may have cost more than it seems to.
	 */
	const Metric *untimed;

	/* How the HTML page presents the metric. Any of these may be NULL. */
	struct {
		const char *title;    /* The default is the name. */
		const char *subtitle; /* The words that follow the title. */
		const char *colour;   /* The name of a colour in html/web/theme.css. */
	} page;

	/* These are called only if the subject has a result, and @visit only if it has coverage. */
	Accuracy (*accuracy)(const Profile *profile, const Metric *metric);
	void (*visit)(const Profile *profile, const Metric *metric, CostVisitor *visit, void *data);
	HostTotal (*host_total)(const Profile *profile, const Metric *metric, const Host *host);
};

/* @list ends with NULL, or is NULL. */
#define for_each_metric(metric, list)                              \
	for (const Metric *const *next_##metric = (list), *metric; \
	     next_##metric && (metric = *next_##metric); next_##metric++)

Coverage metric_coverage(const Profile *profile, const Metric *metric);
Accuracy metric_accuracy(const Profile *profile, const Metric *metric);
uint64_t metric_total(const Profile *profile, const Metric *metric);
HostTotal metric_host_total(const Profile *profile, const Metric *metric, const Host *host);

/*
 * One stack may come several times. The costs add up to the total that the report shows. With
 * --under, only the stacks that are known to lie under that function come.
 */
void metric_visit(const Profile *profile, const Metric *metric, CostVisitor *visit, void *data);

/* Does the same, but ignores --under. */
void metric_visit_all(const Profile *profile, const Metric *metric, CostVisitor *visit, void *data);

/*
 * Returns the index of the frame whose own cost a stack's value is. An allocation inside
 * std::vector, or a wait inside Mutex::Lock, belongs to the program's function that made the call.
 */
size_t metric_own_frame(const Metric *metric, const Stack *stack);

/*
 * Works like metric_visit(), but each stack starts at that frame unless @all_frames is set. A frame
 * that names the thread's state stays.
 */
void metric_visit_own(const Profile *profile, const Metric *metric, bool all_frames,
		      CostVisitor *visit, void *data);
