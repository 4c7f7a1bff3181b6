/*
 * Adds up one metric by source file and line.
 *
 * A line's inclusive cost covers everything that it called or that was inlined into it. Each cost
 * counts once for a line, however often a recursion passes through that line. Strings last as long
 * as the profile.
 */
#pragma once

#include "analysis/profile/metric.h"

typedef struct {
	unsigned line; /* 0 stands for all code to which the compiler gave no line. */
	const char *function;
	uint64_t inclusive;
	/* The cost where this is the file's innermost line. These add up to the file's total. */
	uint64_t self;
	/* A function that was counted only begins or is called here, so the costs are too low. */
	bool has_untimed_calls;
} LineCost;

typedef struct {
	const char *path;   /* As the debug information has it. */
	const Frame *frame; /* Any frame in the file. Its binary knows what was compiled. */
	bool is_system;     /* It belongs to a standard library, or to the system. */
	uint64_t total;
	GPtrArray *lines; /* The LineCost of each line that has a cost, in the file's order. */
} FileCosts;

typedef struct {
	const Metric *metric;
	uint64_t total;
	GPtrArray *files; /* FileCosts: the program's own first, then by falling cost. */
} LineCosts;

LineCosts *line_costs_new(const Profile *profile, const Metric *metric);
void line_costs_free(LineCosts *costs);

/* Returns NULL if the file has no cost. */
const FileCosts *line_costs_of(const LineCosts *costs, const char *path);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(LineCosts, line_costs_free)
