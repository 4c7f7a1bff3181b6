/*
 * One metric by source file and line.
 *
 * A line bears the cost of everything that it called or that was inlined into it, and bears each
 * cost once, however often a recursion passes through it. Strings last as long as the profile.
 */
#pragma once

#include "analysis/profile/metric.h"

typedef struct {
	unsigned line; /* 0 gathers the code to which the compiler gave no line. */
	const char *function;
	uint64_t inclusive;
	uint64_t self; /* With no line of the same file further in. Adds up to the file's total. */
} LineCost;

typedef struct {
	const char *path;   /* As the debug information has it. */
	const Frame *frame; /* Any one in the file; its binary knows what was compiled. */
	bool is_system;     /* It belongs to a standard library, or to the system. */
	uint64_t total;
	GPtrArray *lines; /* Of LineCost, in the file's order: only those with a cost. */
} FileCosts;

typedef struct {
	const Metric *metric;
	uint64_t total;
	GPtrArray *files; /* The program's own first, and then the costliest first. */
} LineCosts;

LineCosts *line_costs_new(const Profile *profile, const Metric *metric);
void line_costs_free(LineCosts *costs);

/* NULL if the file has no cost. */
const FileCosts *line_costs_of(const LineCosts *costs, const char *path);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(LineCosts, line_costs_free)
