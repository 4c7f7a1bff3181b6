#include "runtime/core/launch.h"

#include <string.h>

void weft_launch_note(enum launch_kind kind, uint64_t time, int32_t pid, int32_t parent,
		      const char *path, int error)
{
	/* In an untraced child, this is still the arena of the nearest traced ancestor. */
	struct arena *arena = weft_runtime.arena;

	if (!arena)
		return;

	int index = bitmap_claim(arena->launches_used, ARENA_LAUNCHES);

	if (index < 0) {
		uatomic_inc(&arena->lost[LOSS_LAUNCH_TABLE]);
		return;
	}

	struct arena_launch *launch = &arena->launches[index];

	*launch = (struct arena_launch){
		.kind = kind, .time = time, .pid = pid, .parent = parent, .error = error
	};
	if (path)
		memcpy(launch->path, path, strnlen(path, sizeof launch->path - 1));
	/* Pairs with the barrier in drain_launches(). */
	cmm_smp_wmb();
	CMM_STORE_SHARED(launch->ready, 1);
}
