/* Emits the bypasses that the process has found: ways in which calls may miss the wrappers. */
#include "probes/drain/drain-state.h"

enum bypass_state {
	NOT_EMITTED,
	EMITTED,
	EMITTED_AS_CLEARED
};

void bypasses_emit(struct drain *drain, bool repeat)
{
	uint32_t used = CMM_LOAD_SHARED(drain->arena->bypasses_used);

	for (uint32_t i = 0; i < used && i < ARENA_BYPASSES; i++) {
		const struct arena_bypass *shared = &drain->arena->bypasses[i];
		enum bypass_state state =
			CMM_LOAD_SHARED(shared->cleared) ? EMITTED_AS_CLEARED : EMITTED;

		if (!CMM_LOAD_SHARED(shared->cause) || (!repeat && drain->bypasses[i] == state))
			continue;
		/* Pairs with the barrier in bypass-table.c's publish(). */
		cmm_smp_rmb();

		struct arena_bypass bypass = *shared;

		cmm_barrier();
		bypass.function[sizeof bypass.function - 1] = '\0';
		drain->bypasses[i] = state;
		definitions_ensure_module(drain, bypass.module);
		drain_emit(drain, bypass, drain->now, 0, i + 1, &bypass);
	}
}
