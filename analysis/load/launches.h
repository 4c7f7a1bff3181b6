/*
 * Finds the programs that were started but never traced.
 *
 * Each launch should be followed by an image with its pid. They are matched at the end, because the
 * events of different images come in any order.
 */
#pragma once

#include "analysis/load/gaps.h"

GArray *launches_new(void);

void launches_add(GArray *steps, const char *host, int32_t pid, uint64_t time,
		  enum launch_kind kind, const char *path, int error);

/* @joined says that the session took the image's events only some time after it had started. */
void launches_add_image(GArray *steps, const Process *process, uint64_t started, bool joined);

/* Returns a stand-in for the pid of a child whose real pid is not known. */
static inline int32_t launches_any_child_of(int32_t parent)
{
	return ~parent;
}

/* Adds to @gaps the programs that the trace lacks wholly or in part, and frees the list. */
void launches_finish(GArray *steps, Gaps *gaps);
