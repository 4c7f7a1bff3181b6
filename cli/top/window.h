/*
 * The last few seconds of a snapshot session, as a profile. The cost depends on the events in those
 * seconds, and on nothing that came before.
 */
#pragma once

#include "analysis/model/profile.h"
#include "cli/record/plan.h"

typedef struct {
	Profile *profile; /* NULL if no process had begun an epoch. */
	uint64_t span_ns; /* Less than was asked for at first, or if the buffers held less. */
} Window;

/* @scratch is a folder to make and remove. @symbols must outlast the profile. */
bool window_load(Window *window, const Plan *plan, uint64_t span_ns, const char *scratch,
		 Symbols *symbols, GError **error);

void window_clear(Window *window);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Window, window_clear)
