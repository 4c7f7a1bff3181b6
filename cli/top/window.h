/*
 * Loads the last few seconds of a snapshot session as a profile. The cost depends only on the
 * events in those seconds, and not on how long the session has been running.
 */
#pragma once

#include "analysis/profile/profile.h"
#include "analysis/trace/piece.h"
#include "session/plan.h"

typedef struct {
	Profile *profile; /* NULL if no process had begun an epoch. */
	uint64_t span_ns; /* Less than requested if the session is new or the buffers wrapped. */
} Window;

/* A snapshot that has been trimmed to a window. */
typedef struct {
	Piece wanted; /* The time to show. */
	Piece piece;  /* The time to read. It starts earlier, so that it includes an epoch. */
	bool has_trace;
} WindowSnapshot;

/* Writes the snapshot to @folder, which the caller removes. */
bool window_take_snapshot(WindowSnapshot *snapshot, const Plan *plan, uint64_t span_ns,
			  const char *folder, GError **error);

/* Needs only read access to @folder. The selection's symbols must outlast the profile. */
bool window_load(Window *window, const WindowSnapshot *snapshot, const char *folder,
		 Selection selection, GError **error);

void window_clear(Window *window);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Window, window_clear)
