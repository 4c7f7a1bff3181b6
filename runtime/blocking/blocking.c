/*
 * Decides which calls are recorded. A long call, of about a millisecond, always is. So are shorter
 * ones down to BLOCKING_SHORT_TICKS, while the thread makes few enough. All the others add up, and
 * the call that takes their sum past the next sampling interval is recorded in their place. So a
 * stack's share of the samples is its share of that time, and the cost per second is bounded.
 */
#include "runtime/blocking/blocking.h"

#include <sys/param.h>
#include <sys/syscall.h>

#include "runtime/core/guard.h"
#include "runtime/core/ring.h"
#include "runtime/core/stack-table.h"
#include "unwind/unwind.h"

/* These intervals are in units of the shortest long call. */
#define MEAN_SAMPLE_INTERVAL 3
#define BUDGET_INTERVAL 10 /* A thread earns the right to record one shorter call this often. */

#define BUDGET_BURST 64

void blocking_begin_image(void)
{
	int saved_errno = errno;

	if (weft_runtime.settings.waits != WAITS_OFF) {
		wakers_ensure_shared();
		file_table_begin_image();
	}
	errno = saved_errno;
}

/* Whether the thread's open call is still on its stack, and was not left by setcontext(), say. */
static bool is_inside(const struct open_call *open, uintptr_t cfa)
{
	/* This spares a search that the unwinder may be unable to finish. Stacks grow downwards. */
	return cfa < open->cfa && unwind_find_frame(open->cfa, open->caller) != UNWIND_GONE;
}

bool weft_blocking_prepare(uintptr_t cfa, uintptr_t caller)
{
	struct guard guard;

	if (CMM_LOAD_SHARED(weft_process.state) != PROCESS_TRACED || guard_is_muted())
		return false;
	/* guard_enter() would count a loss, but the call of a handler is too short to be missed. */
	if (weft_thread.guard_cfa &&
	    unwind_find_frame(weft_thread.guard_cfa, weft_thread.guard_return) != UNWIND_GONE)
		return false;
	if (thread_has_slot() && weft_thread.slot->blocking.open.since &&
	    is_inside(&weft_thread.slot->blocking.open, cfa))
		return false;
	if (!guard_enter(&guard))
		return false;
	if (guard.slot) {
		CMM_STORE_SHARED(guard.slot->blocking.open.since, 0);
		*blocking_site(caller) =
			(struct recent_site){ blocking_site_key(caller), stack_table_site(caller) };
		thread_refresh_name(guard.slot);
	}
	guard_leave(&guard);
	/* A handler that guard_leave() has let in may have forked. */
	return thread_has_slot();
}

/* Until the drain has seen the thread, this errs on the short side. */
static uint64_t long_ticks(const struct arena_thread_blocking *state)
{
	return CMM_LOAD_SHARED(state->long_ticks) ?: clock_rough_hz(weft_runtime.clock) >> 11;
}

static bool spend_budget(struct arena_thread_blocking *state, uint64_t now)
{
	uint64_t interval = BUDGET_INTERVAL * long_ticks(state);

	if (state->budget_spent_until > now + BUDGET_BURST * interval)
		return false;
	state->budget_spent_until = MAX(state->budget_spent_until, now) + interval;
	return true;
}

/* An interval varies, or the samples could fall into step with a loop. It exceeds any short call.
 */
static uint64_t draw_interval(const struct arena_thread_blocking *state, uint64_t now)
{
	uint64_t unit = long_ticks(state);
	uint64_t random = now * HASH_MULTIPLIER >> 48;

	return unit + (2 * (MEAN_SAMPLE_INTERVAL - 1) * unit * random >> 16);
}

/* Returns whether to record a call. It sets *@weight if the call is a sample. */
static bool choose(struct arena_thread_blocking *state, uint64_t since, uint64_t *weight)
{
	uint64_t now = process_now();
	uint64_t elapsed = now > since ? now - since : 0;

	if (elapsed >= long_ticks(state) ||
	    (elapsed >= BLOCKING_SHORT_TICKS && spend_budget(state, now)))
		return true;
	if (!state->sample_ticks)
		state->sample_ticks = draw_interval(state, now);
	state->short_ticks += elapsed;
	if (state->short_ticks < state->sample_ticks)
		return false;
	*weight = state->sample_ticks;
	state->short_ticks -= *weight;
	state->sample_ticks = draw_interval(state, now);
	return true;
}

/*
 * Reads the CPU clock of the thread that owns the slot. The kernel refuses that to a vfork child,
 * which uses its parent's slot, and then this returns false.
 */
static bool read_cpu_clock(uint64_t *running_ns)
{
	clockid_t clock = thread_cpu_clock(weft_thread.tid);
	int saved_errno = errno;
	struct timespec used = { 0 };
	bool is_own = CMM_LOAD_SHARED(weft_runtime.sandboxed) ||
		      syscall(SYS_clock_gettime, clock, &used) == 0 || errno != EINVAL;

	errno = saved_errno;
	*running_ns = timespec_to_ns(used);
	return is_own;
}

static bool holds_a_lock(const struct arena_thread *slot)
{
	for (uint32_t age = 1; age <= MIN(slot->hold_count, ARENA_HOLDS); age++) {
		if (hold_is_live(&slot->holds[(slot->hold_count - age) % ARENA_HOLDS]))
			return true;
	}
	return false;
}

/* The time is read under the guard, because the drain's watermark waits only for that. */
static void record(struct arena_thread *slot, const struct blocking_call *call,
		   const struct call_outcome *outcome, int error, uint64_t weight)
{
	uint64_t now = process_now();
	uint64_t running_ns;

	if (!read_cpu_clock(&running_ns))
		return;

	struct blocking_entry *entry = ring_reserve(&slot->ring, sizeof *entry);

	if (!entry)
		return;
	memset(entry, 0, blocking_entry_size(0));
	entry->type = ENTRY_BLOCKING_CALL;
	entry->kind = call->open.kind;
	entry->flags = holds_a_lock(slot) ? BLOCK_HOLDS_LOCK : 0;
	entry->time = now;
	entry->since = call->open.since;
	entry->weight = weight;
	entry->running_ns = running_ns;
	outcome_explain(entry, slot, &call->file, outcome, error);
	entry->stack = stack_table_capture(slot, call->open.caller);
	thread_refresh_name(slot);
	ring_commit(&slot->ring, blocking_entry_size(entry->object.size));
}

void weft_blocking_finish(const struct blocking_call *call, const struct call_outcome *outcome)
{
	struct arena_thread *slot = weft_thread.slot;
	uint64_t weight = 0;
	struct guard guard;

	if (choose(&slot->blocking, call->open.since, &weight) && guard_enter(&guard)) {
		if (blocking_is_open(call))
			record(slot, call, outcome, guard.saved_errno, weight);
		/* A handler that guard_leave() lets in may make calls of its own. */
		if (blocking_is_open(call))
			CMM_STORE_SHARED(slot->blocking.open.since, 0);
		guard_leave(&guard);
	} else if (blocking_is_open(call)) {
		CMM_STORE_SHARED(slot->blocking.open.since, 0);
	}
	process_check_attachment();
}

void weft_blocking_abandon(const struct blocking_call *call)
{
	int saved_errno = errno;

	errno = ECANCELED;
	if (blocking_end(call))
		weft_blocking_finish(call, &(struct call_outcome){ .result = -1 });
	errno = saved_errno;
}

void weft_blocking_before_jump(void)
{
	if (!thread_has_slot() || !weft_thread.slot->blocking.open.since)
		return;

	struct blocking_call call = { .open = weft_thread.slot->blocking.open };

	/* If the handler has interrupted the recording of the call, that record is given up. */
	if (weft_thread.guard_cfa) {
		CMM_STORE_SHARED(weft_thread.slot->blocking.open.since, 0);
		return;
	}
	call.file.descriptor = call.open.descriptor;
	call.file.serial = file_table_entry(call.open.descriptor)->serial;
	weft_blocking_abandon(&call);
}
