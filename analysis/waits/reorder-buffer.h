/*
 * Puts one image's records back in the order of their times, and passes them to the sweep. It keeps
 * them only until a watermark says that nothing earlier will come, so its size does not depend on
 * the length of the trace.
 */
#pragma once

#include "analysis/waits/contention.h"

/* When times are equal, the kinds go in this order. */
typedef enum {
	STEP_SUM, /* Only a handler knows what to do with it. */
	STEP_STALL,
	STEP_WAIT,
	STEP_HANDOFF,
	STEP_WAIT_END,
	STEP_STILL_WAITING,
	STEP_STILL_HELD,
	STEP_CHECKPOINT_DONE, /* The record's status says whether the recording had paused. */
} StepKind;

typedef struct ReorderBuffer ReorderBuffer;

ReorderBuffer *reorder_buffer_new(Contention *contention);
void reorder_buffer_free(ReorderBuffer *buffer);

typedef void StepHandler(StepKind kind, int32_t tid, const struct record *record, void *data);

/* Passes the steps to @handler and not to the sweep. It may go on to call step_apply(). */
void reorder_buffer_divert(ReorderBuffer *buffer, StepHandler *handler, void *data);
void step_apply(Contention *contention, StepKind kind, int32_t tid, const struct record *record);

/* A record from before the watermark is counted as late, and goes with the next batch. */
void reorder_buffer_add(ReorderBuffer *buffer, StepKind kind, int32_t tid,
			const struct record *record);

/* Returns the kind of a record that comes from a thread's ring, and not from a checkpoint. */
StepKind step_kind_of(const struct record *record);

/* Passes on everything earlier than @watermark. */
void reorder_buffer_release(ReorderBuffer *buffer, uint64_t watermark);

uint64_t reorder_buffer_late_records(const ReorderBuffer *buffer);
