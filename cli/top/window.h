/*
 * The last few seconds of a snapshot session, as a profile. The cost depends on the events in those
 * seconds, and on nothing that came before.
 */
#pragma once

#include "analysis/model/piece.h"
#include "analysis/model/profile.h"
#include "cli/record/plan.h"

typedef struct {
	Profile *profile; /* NULL if no process had begun an epoch. */
	uint64_t span_ns; /* Less than was asked for at first, or if the buffers held less. */
} Window;

/* A snapshot that has been cut down to a window. */
typedef struct {
	Piece wanted;
	Piece piece; /* What is read for that, which begins earlier. */
	bool has_trace;
} WindowSnapshot;

/* Writes the snapshot to @folder, which the caller removes. */
bool window_take_snapshot(WindowSnapshot *snapshot, const Plan *plan, uint64_t span_ns,
			  const char *folder, GError **error);

/* Only reads @folder. @symbols must outlast the profile. */
bool window_load(Window *window, const WindowSnapshot *snapshot, const char *folder,
		 Symbols *symbols, GError **error);

void window_clear(Window *window);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Window, window_clear)
