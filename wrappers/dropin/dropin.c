#include "wrappers/dropin/dropin.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "probes/emit.h"
#include "runtime/guard.h"

static bool drainer_is_held;

static void emit_at_once(const struct record *record, int32_t tid)
{
	const struct image_identity *identity = &weft_runtime.identity;
	struct origin origin = {
		.time = record->time,
		.image = emit_image_id(identity->pid, identity->started),
		.pid = identity->pid,
		.tid = tid,
	};

	emit_wait_event(&origin, record);
}

void dropin_begin_image(void)
{
	process_identify();
	process_begin_image();
	if (!drainer_start())
		CMM_STORE_SHARED(weft_process.state, PROCESS_UNTRACED);
}

bool dropin_owns_process(void)
{
	return weft_process.image && getpid() == weft_runtime.identity.pid;
}

/* A process that dies between reserving an event and committing it wedges LTTng's stream. */
static bool stop_events(enum process_state state)
{
	if (!dropin_owns_process() ||
	    uatomic_cmpxchg(&weft_process.state, PROCESS_TRACED, state) != PROCESS_TRACED)
		return false;

	int saved_errno = errno;
	int cancel_state;
	uintptr_t guard = guard_mute();

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	guard_wait_for_all();
	drainer_is_held = drainer_flush(state == PROCESS_UNTRACED);
	pthread_setcancelstate(cancel_state, NULL);
	guard_unmute(guard);
	errno = saved_errno;
	return true;
}

bool weft_dropin_pause(void)
{
	return stop_events(PROCESS_EXECUTING);
}

void weft_dropin_resume(void)
{
	uatomic_add(&weft_runtime.arena->lost[LOSS_DURING_EXEC],
		    uatomic_xchg(&weft_process.dropped_during_exec, 0));
	if (drainer_is_held)
		drainer_release();
	CMM_STORE_SHARED(weft_process.state, PROCESS_TRACED);
}

void weft_dropin_finish(void)
{
	/* A sandbox may allow _exit and next to nothing else. */
	if (!weft_runtime.sandboxed)
		stop_events(PROCESS_UNTRACED);
}

bool weft_dropin_allow_cancel(uintptr_t caller)
{
	/* At exit it cancels its threads, which a child that it was never told of does not have. */
	if (dropin_is_lttng(caller))
		return weft_process.state != PROCESS_NEW;

	if (!CMM_LOAD_SHARED(weft_runtime.cancelling)) {
		int saved_errno = errno;

		CMM_STORE_SHARED(weft_runtime.cancelling, true);
		if (weft_process.image)
			guard_wait_for_all();
		errno = saved_errno;
	}
	return true;
}

static struct arena *create_arena(void)
{
	void *arena = mmap(NULL, sizeof(struct arena), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (arena == MAP_FAILED)
		return NULL;
	/* So a child starts with an empty one. Huge pages would make a sparse arena dense. */
	madvise(arena, sizeof(struct arena), MADV_WIPEONFORK);
	madvise(arena, sizeof(struct arena), MADV_DONTDUMP);
	madvise(arena, sizeof(struct arena), MADV_NOHUGEPAGE);
	return arena;
}

/*
 * This file is linked last, so that it starts after the providers have registered, and stops
 * before they unregister.
 *
 * Waits go to the tracepoint at once while hand-offs go through the drain. Their times have to
 * agree exactly, so both come straight from the kernel's clock.
 */
__attribute__((constructor)) static void start(int argc, char **argv)
{
	uintptr_t guard = guard_mute();

	lttng_init();
	fork_init();
	weft_process.state = PROCESS_UNTRACED;
	weft_runtime.emit_at_once = emit_at_once;
	if (process_init(argc, argv, CLOCK_SOURCE_MONOTONIC) &&
	    (weft_runtime.arena = create_arena())) {
		drainer_init();
		dropin_begin_image();
		at_quick_exit(weft_dropin_finish);
	}
	guard_unmute(guard);
	/* liblttng-ust's constructors leave it set, and C promises main() a zero. */
	errno = 0;
}

__attribute__((destructor)) static void stop(void)
{
	stop_events(PROCESS_UNTRACED);
}
