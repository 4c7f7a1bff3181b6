#include "wrappers/locks/idle-wait.h"

#include "wrappers/backend.h"

bool idle_wait_begin(struct idle_wait *idle, bool (*try)(void *), int32_t thread, uintptr_t caller)
{
	struct guard guard;

	if (!backend_traces_locks() || backend_ignores_caller(caller) ||
	    !guard_enter_with_slot(&guard))
		return true;
	weft_wait_prepare(guard.slot, &idle->wait, caller, !idle->unwind_from);
	wait_announce(&idle->wait);
	idle->began = !try || !try((void *)idle->wait.lock.address);
	if (idle->began) {
		weft_wait_begin(guard.slot, &idle->wait, thread);
		guard.slot->wait.mutex = (uintptr_t)idle->mutex;
	}
	guard_leave(&guard);
	return idle->began;
}

void idle_wait_end(struct idle_wait *idle)
{
	struct guard guard;

	if (idle->began && guard_enter_with_slot(&guard)) {
		idle->ended =
			weft_wait_end(guard.slot, &idle->wait, idle->status, idle->unwind_from);
		guard_leave(&guard);
	}
	if (idle->wait.time)
		waiters_leave((const void *)idle->wait.lock.address);
	idle->began = false;
	idle->wait.time = 0;
}

int idle_wait_wake(void *object, enum lock_kind kind, unsigned flags, bool has_waiters,
		   int (*wake)(void *), uintptr_t caller)
{
	struct release release = { .hold = { (uintptr_t)object, .kind = kind, .flags = flags },
				   .waiters_before = waiters_read(object) };
	struct guard guard;

	if (!waiters_present(release.waiters_before, object))
		release.flags = RECORD_SYNC;
	if ((release.flags && !(has_waiters && backend_traces_locks())) ||
	    !guard_enter_with_slot(&guard))
		return wake(object);
	release.time = process_now();

	int result = wake(object);
	int error = errno;

	if (result == 0)
		weft_handoff(guard.slot, &release, caller);
	guard_leave(&guard);
	if (result != 0)
		errno = error;
	return result;
}
