/*
 * Measures what a hook costs, so that the analysis can subtract it from the functions' times. It
 * times the real fast path, on a dummy thread that calls one function over and over.
 */
#include "runtime/calls/calls.h"

#define ROUNDS 15
#define CALLS_PER_ROUND 64

/* These are static because the thread's stack may be small. */
static struct {
	struct arena_thread slot;
	struct thread_local_state local;
	struct call_edge edge;
	struct call_frame frames[2];
} dummy;
static struct call_thread dummy_thread;

static const struct call_hook hook = { .function = 1, .call_site = 2, .return_address = 3 };

CALLS_INLINE void run_hook(bool is_exit)
{
	if (weft_runtime.clock == CLOCK_SOURCE_CYCLES)
		calls_try(&dummy_thread, CALLS_PROFILE, CLOCK_SOURCE_CYCLES, is_exit, hook,
			  &dummy.local);
	else
		calls_try(&dummy_thread, CALLS_PROFILE, CLOCK_SOURCE_MONOTONIC, is_exit, hook,
			  &dummy.local);
}

static void enter(void)
{
	run_hook(false);
}

static void leave(void)
{
	run_hook(true);
}

static void set_up(void)
{
	dummy.edge = (struct call_edge){ hook.function, hook.call_site, hook.return_address,
					 .span = 1, .tally = &dummy.slot.calls.outside };
	dummy.frames[0] = (struct call_frame){ .edge = &dummy.edge, .inner = &dummy.frames[1] };
	dummy.frames[1] = (struct call_frame){ .outer = &dummy.frames[0] };
	dummy_thread.version =
		calls_version(CALLS_PROFILE, weft_process.image, weft_module_unloads_done);
	dummy_thread.top = &dummy.frames[0];
	dummy_thread.latest = dummy.edge.successor = &dummy.edge;
	dummy_thread.slot = &dummy.slot;
}

static uint64_t time_round(void)
{
	/* The calls are indirect, as a program's calls of the hooks are. */
	static void (*const volatile hooks[])(void) = { enter, leave };
	uint64_t began = process_now();

	for (size_t i = 0; i < CALLS_PER_ROUND; i++) {
		hooks[0]();
		hooks[1]();
	}
	return process_now() - began;
}

uint64_t call_cost_of_1000_hooks(void)
{
	static uint32_t measured_in;
	static uint64_t cost;

	if (CMM_LOAD_SHARED(cost) ||
	    uatomic_xchg(&measured_in, weft_process.image) == weft_process.image)
		return CMM_LOAD_SHARED(cost);

	uint64_t least = UINT64_MAX;

	set_up();
	for (size_t i = 0; i < ROUNDS; i++) {
		uint64_t ticks = time_round();

		least = ticks < least ? ticks : least;
	}
	CMM_STORE_SHARED(cost, least * 1000 / (2 * CALLS_PER_ROUND + 1));
	return cost;
}
