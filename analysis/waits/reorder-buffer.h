/*
 * Puts one image's records back in the order of their times. It holds them until a watermark says
 * that nothing earlier will come, so it is as large as the drain's interval, not as the trace.
 */
#pragma once

#include "analysis/waits/contention.h"

/* At equal times, the earlier of these goes first. */
typedef enum {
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

/* A record from before the watermark goes through with the next batch, and is counted. */
void reorder_buffer_add(ReorderBuffer *buffer, StepKind kind, int32_t tid,
			const struct record *record);

/* For a record as it was in the ring. */
StepKind step_kind_of(const struct record *record);

/* Passes on everything earlier than @watermark. */
void reorder_buffer_release(ReorderBuffer *buffer, uint64_t watermark);

uint64_t reorder_buffer_late_records(const ReorderBuffer *buffer);
