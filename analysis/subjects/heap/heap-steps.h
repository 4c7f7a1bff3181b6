/*
 * The allocations and frees that wait for a watermark. Each thread's come in their order, so they
 * are merged and never sorted. A watermark then costs as much as the steps that it releases,
 * however many others still wait.
 */
#pragma once

#include "analysis/profile/merge-queue.h"

typedef struct {
	uint64_t time;
	uint64_t address;
	uint64_t size;
	struct HeapHold *hold;
	uint32_t stack;
	int32_t tid;
	uint8_t type;
	uint8_t flags;
} HeapStep;

typedef struct HeapSteps HeapSteps;

/* @take is called with @owner and each HeapStep, in the order of their times. */
HeapSteps *heap_steps_new(QueueReader *take, void *owner);
void heap_steps_free(HeapSteps *steps);

void heap_steps_add(HeapSteps *steps, const HeapStep *step);

/* Has the steps up to the time @last taken. */
void heap_steps_release(HeapSteps *steps, uint64_t last);
