/*
 * Records the calls of functions that were built with -finstrument-functions, or patched.
 *
 * The fast path is inline. It handles the return of the top frame, and a call that this thread has
 * made before from the same context and at the same distance on the stack. Everything else goes to
 * weft_calls_slowly(). Time is added only to the innermost function, and the analysis computes the
 * inclusive times.
 */
#pragma once

#include "runtime/calls/call-thread.h"
#include "runtime/core/guard.h"
#include "runtime/core/module-table.h"
#include "runtime/core/ring.h"

#define CALLS_INLINE static inline __attribute__((always_inline))

WEFT_SHARED __attribute__((cold)) void weft_calls_slowly(uintptr_t function, uintptr_t call_site,
							 uintptr_t sp, uintptr_t return_address,
							 enum calls_mode mode, bool is_exit);

/* Each library that defines hooks calls this from its constructor, with an address in itself. */
WEFT_SHARED void weft_calls_init(uintptr_t address);

/*
 * Returns the cost in ticks of 1,000 hooks of the profile mode, for an edge that is timed or tiny.
 * The first call measures both, which takes some tens of microseconds, and other threads get 0
 * meanwhile. Guard held.
 */
uint64_t call_cost_of_1000_hooks(enum call_edge_kind kind);

/* The version changes with the mode, on a fork and on an unload. It is never 0 while recording. */
CALLS_INLINE uint64_t calls_version(enum calls_mode mode, uint32_t image, uint32_t unloads)
{
	return (uint64_t)(image + unloads) * 4 + mode;
}

CALLS_INLINE void calls_push(struct call_thread *thread, struct call_frame *frame,
			     struct call_edge *edge, uintptr_t sp)
{
	/* The order matters, because a signal handler may jump away at any point. */
	CMM_STORE_SHARED(frame->sp, sp);
	CMM_STORE_SHARED(frame->edge, edge);
	CMM_STORE_SHARED(thread->top, frame);
}

/*
 * Adds the time since the last hook to @from, and makes @to the current tally. The drain's
 * unattributed_ticks() reads the three values in the opposite order, so it never counts an interval
 * twice.
 */
CALLS_INLINE void calls_add_time(struct arena_thread_calls *shared, struct call_tally *from,
				 const struct call_tally *to, uint64_t now)
{
	uint64_t elapsed = now - shared->since;

	CMM_STORE_SHARED(shared->since, now);
	cmm_smp_wmb();
	CMM_STORE_SHARED(shared->current, (uintptr_t)to);
	cmm_smp_wmb();
	CMM_STORE_SHARED(from->time, from->time + elapsed);
}

/* Writes a ring entry. Returns false if it needs a new segment, or does not fit in a word. */
CALLS_INLINE bool calls_write(struct arena_thread *slot, enum call_entry_type type, uint32_t path,
			      uint64_t now)
{
	struct ring *ring = &slot->ring;
	uint64_t elapsed = now - slot->calls.since;

	if (caa_unlikely(elapsed > CALL_NUMBER_MAX || !ring_has_room(ring, sizeof(uint64_t))))
		return false;
	*(uint64_t *)ring_head(ring) = call_entry(type, path % CALL_PATHS, elapsed);
	slot->calls.since = now;
	ring_commit(ring, sizeof(uint64_t));
	return true;
}

/* Records that the thread moves from one edge to another. If this fails, nothing has changed. */
CALLS_INLINE bool calls_step(struct call_thread *thread, enum calls_mode mode,
			     enum clock_source clock, enum call_entry_type type,
			     const struct call_edge *from, const struct call_edge *to)
{
	struct arena_thread *slot = thread->slot;

	if (mode == CALLS_TRACE)
		guard_set_busy(slot);

	uint64_t now = clock_ticks(clock);
	/* If a signal handler has deferred hooks by now, those must be recorded first. */
	bool done = !CMM_LOAD_SHARED(thread->deferred_count);

	if (mode == CALLS_TRACE) {
		done = caa_likely(done) && calls_write(slot, type, to->path, now);
		guard_clear_busy(slot);
	} else if (caa_likely(done)) {
		calls_add_time(&slot->calls, from->tally, to->tally, now);
	}
	return done;
}

/* Without the guard, a signal handler may use the frame before it is pushed. */
CALLS_INLINE void calls_push_unguarded(struct call_thread *thread, struct call_frame *frame,
				       struct call_edge *edge, uintptr_t sp)
{
	calls_push(thread, frame, edge, sp);
	CMM_STORE_SHARED(frame->sp, sp);
	CMM_STORE_SHARED(frame->edge, edge);
}

/* Makes @to the innermost tally, without the clock. It fails if the drain has asked for that. */
CALLS_INLINE bool calls_step_untimed(struct call_thread *thread, const struct call_tally *to)
{
	struct arena_thread_calls *shared = &thread->slot->calls;

	if (caa_unlikely(CMM_LOAD_SHARED(shared->asked_at)))
		return false;
	CMM_STORE_SHARED(shared->innermost, (uintptr_t)to);
	return true;
}

CALLS_INLINE bool calls_enter_untimed(struct call_thread *thread, struct call_frame *frame,
				      struct call_edge *edge, uintptr_t sp)
{
	struct call_tally *tally = edge->tally;

	if (!calls_step_untimed(thread, tally))
		return false;
	thread->latest = edge;
	tally->untimed_calls++;
	calls_push_unguarded(thread, frame, edge, sp);
	return true;
}

CALLS_INLINE bool calls_exit_untimed(struct call_thread *thread, const struct call_frame *top)
{
	struct call_frame *outer = top->outer;

	if (!calls_step_untimed(thread, outer->edge->tally))
		return false;
	CMM_STORE_SHARED(thread->top, outer);
	return true;
}

/* The slow path takes over to end a round of the trial, or if a tiny function calls a timed one. */
CALLS_INLINE bool calls_enter_profiled(struct call_thread *thread, enum clock_source clock,
				       const struct call_edge *from, const struct call_edge *to)
{
	struct call_tally *tally = to->tally;

	if (caa_unlikely(from->kind == EDGE_TINY || !tally->trial.calls_left) ||
	    caa_unlikely(!calls_step(thread, CALLS_PROFILE, clock, CALL_ENTER, from, to)))
		return false;
	from->tally->trial.has_timed_callee = true;
	tally->trial.calls_left--;
	tally->calls++;
	return true;
}

/* @edge is the one that matches the hook, or NULL. */
CALLS_INLINE bool calls_try_edge(struct call_thread *thread, enum calls_mode mode,
				 enum clock_source clock, struct call_hook hook,
				 struct call_frame *top, struct call_edge *edge)
{
	struct call_frame *frame = top->inner;

	if (caa_unlikely(!call_edge_fits(edge, top, hook) || !frame))
		return false;
	if (mode == CALLS_TICK) {
		thread->latest = edge;
		edge->tally->calls++;
		calls_push_unguarded(thread, frame, edge, hook.sp);
		return true;
	}
	if (edge->kind != EDGE_TIMED)
		return calls_enter_untimed(thread, frame, edge, hook.sp);
	if (caa_unlikely(mode == CALLS_TRACE
				 ? !calls_step(thread, mode, clock, CALL_ENTER, top->edge, edge)
				 : !calls_enter_profiled(thread, clock, top->edge, edge)))
		return false;
	thread->latest = edge;
	__builtin_prefetch(edge->successor);
	calls_push(thread, frame, edge, hook.sp);
	return true;
}

CALLS_INLINE bool calls_try_enter(struct call_thread *thread, enum calls_mode mode,
				  enum clock_source clock, struct call_hook hook)
{
	struct call_frame *top = thread->top;
	uint32_t context = call_frame_context(top);
	struct call_edge *edge = thread->latest->successor;

	/* Programs repeat themselves, and a right prediction avoids a cache miss in the table. */
	if (caa_unlikely(!call_edge_matches(edge, context, hook))) {
		edge = call_edge_find(thread, context, hook);
		if (caa_likely(edge))
			thread->latest->successor = edge;
	}
	return calls_try_edge(thread, mode, clock, hook, top, edge);
}

CALLS_INLINE bool calls_try_exit(struct call_thread *thread, enum calls_mode mode,
				 enum clock_source clock, struct call_hook hook)
{
	struct call_frame *top = thread->top;

	if (caa_unlikely(!call_frame_returns(top, hook)))
		return false;
	if (mode != CALLS_TICK && top->edge->kind != EDGE_TIMED)
		return calls_exit_untimed(thread, top);
	if (mode == CALLS_PROFILE && caa_unlikely(top->outer->edge->kind == EDGE_TINY))
		return false;
	if (mode != CALLS_TICK &&
	    caa_unlikely(!calls_step(thread, mode, clock, CALL_EXIT, top->edge, top->outer->edge)))
		return false;
	CMM_STORE_SHARED(thread->top, top->outer);
	return true;
}

CALLS_INLINE bool calls_are_current(const struct call_thread *thread, enum calls_mode mode)
{
	return caa_likely(thread->version ==
			  calls_version(mode, weft_process.image, weft_module_unloads_done));
}

/* The fast path of the modes that read the clock. It takes the guard, and leaves errno alone. */
CALLS_INLINE bool calls_try(struct call_thread *thread, enum calls_mode mode,
			    enum clock_source clock, bool is_exit, struct call_hook hook,
			    struct thread_local_state *local)
{
	bool done = false;

	if (caa_unlikely(local->guard_cfa))
		return false;
	/* This takes the guard in the same way as guard_mark(). */
	CMM_STORE_SHARED(local->guard_return, hook.return_address);
	CMM_STORE_SHARED(local->guard_cfa, hook.sp);
	CMM_STORE_SHARED(local->guard_return, hook.return_address);
	cmm_barrier();
	if (calls_are_current(thread, mode))
		done = is_exit ? calls_try_exit(thread, mode, clock, hook)
			       : calls_try_enter(thread, mode, clock, hook);
	cmm_barrier();
	CMM_STORE_SHARED(local->guard_cfa, 0);
	return done;
}

/*
 * The tick mode takes no guard, so a signal handler may run between any two of its instructions. An
 * exit touches only the thread's own frames, which stay valid whatever happens to the arena.
 */
CALLS_INLINE bool calls_try_tick(struct call_thread *thread, bool is_exit, struct call_hook hook)
{
#ifndef WEFT_DROPIN
	if (is_exit)
		return calls_try_exit(thread, CALLS_TICK, CLOCK_SOURCE_CYCLES, hook);
#endif
	return calls_are_current(thread, CALLS_TICK) &&
	       (is_exit ? calls_try_exit(thread, CALLS_TICK, CLOCK_SOURCE_CYCLES, hook)
			: calls_try_enter(thread, CALLS_TICK, CLOCK_SOURCE_CYCLES, hook));
}

/* The most common enter hook of the tick mode. It needs so few registers that it saves none. */
CALLS_INLINE bool calls_try_predicted_tick(struct call_hook hook)
{
	struct call_thread *thread = weft_calls.fast;

	if (!calls_are_current(thread, CALLS_TICK))
		return false;

	struct call_frame *top = thread->top;
	struct call_edge *edge = thread->latest->successor;

	return call_edge_matches(edge, call_frame_context(top), hook) &&
	       calls_try_edge(thread, CALLS_TICK, CLOCK_SOURCE_CYCLES, hook, top, edge);
}

/*
 * The most common hooks of untimed calls in the profile mode. Like those of the tick mode, they
 * save no registers and take no guard. But they give way to a hook that has the guard.
 */
CALLS_INLINE bool calls_try_untimed(struct call_thread *thread, bool is_exit, struct call_hook hook,
				    const struct thread_local_state *local)
{
	struct call_frame *top = thread->top;
	struct call_edge *edge = is_exit ? top->edge : thread->latest->successor;

	if (caa_unlikely(edge->kind == EDGE_TIMED) || caa_unlikely(local->guard_cfa) ||
	    !calls_are_current(thread, CALLS_PROFILE))
		return false;
	if (is_exit)
		return caa_likely(call_frame_returns(top, hook)) && calls_exit_untimed(thread, top);
	return call_edge_matches(edge, call_frame_context(top), hook) &&
	       caa_likely(call_edge_fits(edge, top, hook)) && caa_likely(top->inner) &&
	       calls_enter_untimed(thread, top->inner, edge, hook.sp);
}

/* When every argument but @hook is a constant, this compiles to a few dozen instructions. */
CALLS_INLINE void calls_record(enum calls_mode mode, enum clock_source clock, bool is_exit,
			       struct call_hook hook)
{
	struct call_thread *thread = weft_calls.fast;
	bool done = mode == CALLS_TICK
			    ? calls_try_tick(thread, is_exit, hook)
			    : calls_try(thread, mode, clock, is_exit, hook, &weft_thread);

	if (caa_unlikely(!done)) {
		weft_calls_slowly(hook.function, hook.call_site, hook.sp, hook.return_address, mode,
				  is_exit);
		return;
	}
#ifdef WEFT_DROPIN
	if (mode != CALLS_TICK && caa_unlikely(CMM_LOAD_SHARED(weft_thread.deferred_signals)))
		weft_guard_unblock_signals();
#endif
}
