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

CALLS_INLINE bool run_hook(bool is_exit)
{
	if (weft_runtime.clock == CLOCK_SOURCE_CYCLES)
		return calls_try(&dummy_thread, CALLS_PROFILE, CLOCK_SOURCE_CYCLES, is_exit, hook,
				 &dummy.local);
	return calls_try(&dummy_thread, CALLS_PROFILE, CLOCK_SOURCE_MONOTONIC, is_exit, hook,
			 &dummy.local);
}

static bool enter(void)
{
	return run_hook(false);
}

static bool leave(void)
{
	return run_hook(true);
}

static void set_up(enum call_edge_kind kind)
{
	dummy.edge = (struct call_edge){ hook.function,       hook.call_site,
					 hook.return_address, .span = 1,
					 .kind = kind,        .tally = &dummy.slot.calls.outside };
	dummy.edge.tally->trial.calls_left = ROUNDS * CALLS_PER_ROUND;
	dummy.frames[0] = (struct call_frame){ .edge = &dummy.edge, .inner = &dummy.frames[1] };
	dummy.frames[1] = (struct call_frame){ .outer = &dummy.frames[0] };
	dummy_thread.mode = CALLS_PROFILE;
	dummy_thread.version = calls_version(weft_process.image, weft_module_unloads_done);
	dummy_thread.top = &dummy.frames[0];
	dummy_thread.latest = dummy.edge.successor = &dummy.edge;
	dummy_thread.slot = &dummy.slot;
}

static uint64_t time_round(void)
{
	/* The calls are indirect, as a program's calls of the hooks are. */
	static bool (*const volatile hooks[])(void) = { enter, leave };
	uint64_t began = process_now();

	/* The hooks refuse after a detach or a dlclose, and must then not go on out of turn. */
	for (size_t i = 0; i < CALLS_PER_ROUND; i++) {
		if (!hooks[0]() || !hooks[1]())
			return 0;
	}
	return process_now() - began;
}

/* Returns 0 if a hook has refused. */
static uint64_t measure(enum call_edge_kind kind)
{
	uint64_t least = UINT64_MAX;

	set_up(kind);
	for (size_t i = 0; i < ROUNDS && least; i++) {
		uint64_t ticks = time_round();

		least = ticks < least ? ticks : least;
	}
	return least * 1000 / (2 * CALLS_PER_ROUND + 1);
}

uint64_t call_cost_of_1000_hooks(enum call_edge_kind kind)
{
	/* Only one thread may use the dummy. A forked child does not have that thread. */
	static int32_t measured_in;
	static uint64_t timed, untimed;
	int32_t pid = CMM_LOAD_SHARED(weft_runtime.identity.pid);

	if (!CMM_LOAD_SHARED(timed) && pid && uatomic_xchg(&measured_in, pid) != pid) {
		untimed = measure(EDGE_TINY);
		cmm_smp_wmb(); /* Pairs with the barrier below. */
		CMM_STORE_SHARED(timed, untimed ? measure(EDGE_TIMED) : 0);
		if (!timed)
			(void)uatomic_xchg(&measured_in, 0);
	}
	if (kind == EDGE_TIMED)
		return CMM_LOAD_SHARED(timed);
	cmm_smp_rmb();
	return untimed;
}
