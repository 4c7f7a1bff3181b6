/*
 * The encoding of a weft:call_block event, which lists one thread's steps from one call path to the
 * next. docs/formats.md describes it. The event itself gives the thread's first position, so a
 * block can be read alone.
 */
#pragma once

#include "weft/block.h"

enum call_step_kind {
	STEP_ENTER = 0,
	STEP_EXIT = 1,
	STEP_JUMP = 2,     /* A move to any path and depth, without a call or a return. */
	STEP_OVERHEAD = 3, /* This much of the time on the current path was weft's. */
};

#define CALL_STEP_KIND_BITS 2
#define CALL_STEP_SIZE_MAX 30

struct call_step {
	enum call_step_kind kind;
	uint64_t ns;    /* The time since the last step, or the overhead. Less than 2^62. */
	uint64_t path;  /* Only for STEP_ENTER and STEP_JUMP. */
	uint64_t depth; /* Only for STEP_JUMP. */
};

/* Writes at most CALL_STEP_SIZE_MAX bytes, and returns their end. */
static inline uint8_t *call_step_put(uint8_t *out, struct call_step step)
{
	out = block_put_number(out, step.ns << CALL_STEP_KIND_BITS | step.kind);
	if (step.kind == STEP_ENTER || step.kind == STEP_JUMP)
		out = block_put_number(out, step.path);
	return step.kind == STEP_JUMP ? block_put_number(out, step.depth) : out;
}

/* Reads the step at *@in and moves past it. Returns false if the step is cut short. */
static inline bool call_step_get(const uint8_t **in, const uint8_t *end, struct call_step *step)
{
	uint64_t head;

	if (!block_get_number(in, end, &head))
		return false;
	*step = (struct call_step){ .kind = head % (1 << CALL_STEP_KIND_BITS),
				    .ns = head >> CALL_STEP_KIND_BITS };
	if (step->kind != STEP_ENTER && step->kind != STEP_JUMP)
		return true;
	return block_get_number(in, end, &step->path) &&
	       (step->kind == STEP_ENTER || block_get_number(in, end, &step->depth));
}
