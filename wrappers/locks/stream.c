/*
 * The wrappers of flockfile(). Functions such as fputs() take the same lock without calling these,
 * so their holds and waits are not seen here.
 */
#include "wrappers/backend.h"
#include "wrappers/glibc/real.h"
#include "wrappers/locks/lock.h"

static int try(void *stream)
{
	return REAL(ftrylockfile)(stream);
}

static int block(void *stream, const struct deadline *none)
{
	(void)none;
	REAL(flockfile)(stream);
	return 0;
}

static int unlock(void *stream)
{
	REAL(funlockfile)(stream);
	return 0;
}

/* The lock is recursive. The hold that is ending has already left the thread's list. */
static bool stays_locked(const void *stream)
{
	return thread_has_slot() && holds_find_site(weft_thread.slot, (uintptr_t)stream);
}

static const struct lock_type type = {
	.kind = LOCK_STREAM,
	.try = try,
	.block = block,
	.unlock = unlock,
	.stays_locked = stays_locked,
};

WEFT_EXPORT void flockfile(FILE *stream)
{
	if (lock_traces_sync(CALLER()))
		lock_acquire(&type, stream, NULL, CALLER());
	else
		REAL(flockfile)(stream);
}

WEFT_EXPORT int ftrylockfile(FILE *stream)
{
	return lock_traces_sync(CALLER()) ? lock_try(&type, stream, try, CALLER()) : try(stream);
}

WEFT_EXPORT void funlockfile(FILE *stream)
{
	if (lock_traces_sync(CALLER()) || stays_locked(stream))
		lock_release(&type, stream, CALLER());
	else
		unlock(stream);
}
