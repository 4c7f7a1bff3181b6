/*
 * Stops timing the calls that are too small to measure. This is only for the profile mode.
 *
 * Reading the clock twice costs more than a tiny function does. So once a call has proved tiny many
 * times in a row, its edge becomes EDGE_TINY: its hooks only count, and its time goes to the
 * nearest caller that is timed. Each thread decides this for each call path on its own.
 *
 * A tiny function may still be slow now and then, so it is timed again in two cases.
 * - It calls a function that is timed. Hence no timed frame ever lies inside a tiny one.
 * - The drain finds it running. In each pass the drain asks the thread to read the clock, and the
 *   next untimed hook answers. The top frame has been running ever since the question, so it gets
 *   that time. This catches every call that outlasts a pass, and shorter ones in proportion
 *   to their share of the time.
 */
#pragma once

#include "runtime/calls/call-thread.h"

/*
 * The drop-in sets this, because its drain may lag behind a session. It returns whether any session
 * records which calls are untimed. Under `weft record`, the drain says so in the arena.
 */
extern bool (*tiny_calls_are_recorded)(void);

/* The rest is for the slow path. */

/* Counts a call that the top frame is making, and decides whether to time it. */
void tiny_calls_count(struct call_thread *thread, struct call_edge *edge);

/* Answers the drain's question, if there is one. Call it before the time until @now is added. */
void tiny_calls_answer_drain(struct call_thread *thread, uint64_t now);
