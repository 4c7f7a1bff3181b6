#include "wrappers/locks/idle-wait.h"

#include "wrappers/backend.h"

bool idle_wait_begin(struct idle_wait *idle_wait, bool (*try)(void *), int32_t thread,
		     uintptr_t caller)
{
	struct guard guard;

	if (!backend_traces_locks() || backend_ignores_caller(caller) ||
	    !guard_enter_with_slot(&guard))
		return true;
	weft_wait_announce(guard.slot, &idle_wait->wait, caller, !idle_wait->unwind_from);
	idle_wait->began = !try || !try((void *)idle_wait->wait.lock.address);
	if (idle_wait->began)
		weft_wait_begin(guard.slot, &idle_wait->wait, thread);
	guard_leave(&guard);
	return idle_wait->began;
}

void idle_wait_end(struct idle_wait *idle_wait)
{
	struct guard guard;

	if (idle_wait->began && guard_enter_with_slot(&guard)) {
		weft_wait_end(guard.slot, &idle_wait->wait, idle_wait->status,
			      idle_wait->unwind_from);
		guard_leave(&guard);
	}
	if (idle_wait->wait.time)
		waiters_leave((const void *)idle_wait->wait.lock.address);
}

int idle_wait_wake(void *object, enum lock_kind kind, unsigned flags, int (*wake)(void *),
		   uintptr_t caller)
{
	struct release release = { .hold = { (uintptr_t)object, .kind = kind, .flags = flags },
				   .waiters_before = waiters_read(object) };
	struct guard guard;

	if (!waiters_present(release.waiters_before, object) || !guard_enter_with_slot(&guard))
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
