/*
 * Records the calls of functions that were built with -finstrument-functions, or patched.
 *
 * The fast path is inline. It handles the return of the top frame, and a call that this thread has
 * made before from the same context and at the same distance on the stack. Everything else goes to
 * weft_calls_slowly(). Time is added only to the innermost function, and the analysis computes the
 * inclusive times.
 *
 * Only the part that reads the clock takes the guard. So a signal handler, with hooks of its own,
 * may run between any two of the other instructions. If it interrupts an exit hook that was a tail
 * call, it finds the top frame's function gone, and pops and reuses that frame. An exit hook
 * therefore reads the top frame and its edge only once.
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

/*
 * Each library that defines hooks calls this from its constructor, with an address in itself.
 * @are_direct says that the hooks have nothing to do but record, and need no clock but the counter.
 */
WEFT_SHARED void weft_calls_init(uintptr_t address, bool are_direct);

/*
 * Returns the cost in ticks of 1,000 hooks of the profile mode, for an edge that is timed or tiny.
 * The first call measures both, which takes some tens of microseconds, and other threads get 0
 * meanwhile. Guard held.
 */
uint64_t call_cost_of_1000_hooks(enum call_edge_kind kind);

/* The version changes on a fork and on an unload. It is never 0 while recording. */
CALLS_INLINE uint32_t calls_version(uint32_t image, uint32_t unloads)
{
	return image + unloads;
}

CALLS_INLINE bool calls_have_version(const struct call_thread *thread)
{
	return caa_likely(thread->version ==
			  calls_version(weft_process.image, weft_module_unloads_done));
}

CALLS_INLINE void calls_push(struct call_thread *thread, struct call_frame *frame,
			     struct call_edge *edge, uintptr_t sp)
{
	/* The order matters, because a signal handler may jump away at any point. */
	CMM_STORE_SHARED(frame->sp, sp);
	CMM_STORE_SHARED(frame->edge, edge);
	CMM_STORE_SHARED(thread->top, frame);
	/* Repeat this, in case a handler has used the frame before the push. */
	CMM_STORE_SHARED(frame->sp, sp);
	CMM_STORE_SHARED(frame->edge, edge);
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

/* Writes a ring entry. Returns false if it needs another segment, or does not fit in a word. */
CALLS_INLINE bool calls_write(struct call_thread *thread, struct arena_thread *slot,
			      enum call_entry_type type, uint32_t path, uint64_t now)
{
	uint64_t elapsed = now - slot->calls.since;
	uint64_t offset = slot->ring.head - thread->segment_head;

	/* The second test is that of ring_has_room(). */
	if (caa_unlikely(elapsed > CALL_NUMBER_MAX) ||
	    caa_unlikely(offset >= SEGMENT_SIZE - sizeof(uint64_t)))
		return false;
	slot->calls.since = now;
	*(uint64_t *)(thread->segment + offset) = call_entry(type, path % CALL_PATHS, elapsed);
	prefetch_for_writing(thread->segment + offset + RING_PREFETCH_SIZE);
	ring_commit(&slot->ring, sizeof(uint64_t));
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
		done = caa_likely(done) && calls_write(thread, slot, type, to->path, now);
		guard_clear_busy(slot);
	} else if (caa_likely(done)) {
		calls_add_time(&slot->calls, from->tally, to->tally, now);
	}
	return caa_likely(done);
}

/* This takes the guard in the same way as guard_mark(), but leaves errno alone. */
CALLS_INLINE bool calls_take_guard(struct thread_local_state *local, uintptr_t sp,
				   uintptr_t return_address)
{
	if (caa_unlikely(local->guard_cfa))
		return false;
	CMM_STORE_SHARED(local->guard_return, return_address);
	CMM_STORE_SHARED(local->guard_cfa, sp);
	CMM_STORE_SHARED(local->guard_return, return_address);
	cmm_barrier();
	return true;
}

/* Returns @result. */
CALLS_INLINE bool calls_release_guard(struct thread_local_state *local, bool result)
{
	cmm_barrier();
	CMM_STORE_SHARED(local->guard_cfa, 0);
#ifdef WEFT_DROPIN
	if (result && caa_unlikely(CMM_LOAD_SHARED(local->deferred_signals)))
		weft_guard_unblock_signals();
#endif
	return result;
}

/* The slow path takes over to end a round of the trial, or if a tiny function calls a timed one. */
CALLS_INLINE bool calls_step_in(struct call_thread *thread, enum calls_mode mode,
				enum clock_source clock, const struct call_edge *from,
				const struct call_edge *to)
{
	if (mode == CALLS_TRACE)
		return calls_step(thread, mode, clock, CALL_ENTER, from, to);
	if (caa_unlikely(from->kind == EDGE_TINY) || caa_unlikely(!to->tally->trial.calls_left))
		return false;
	from->tally->trial.has_timed_callee = true;
	if (!calls_step(thread, mode, clock, CALL_ENTER, from, to))
		return false;
	to->tally->trial.calls_left--;
	to->tally->calls++;
	return true;
}

/* The top frame makes a call of kind EDGE_TIMED, and has a frame inside it. */
CALLS_INLINE bool calls_enter_timed(struct call_thread *thread, enum calls_mode mode,
				    enum clock_source clock, struct call_edge *edge, uintptr_t sp,
				    struct thread_local_state *local)
{
	if (!calls_take_guard(local, sp, edge->return_address))
		return false;
	/* A signal handler may have forked since the edge was found. */
	if (!calls_have_version(thread) || caa_unlikely(edge->kind != EDGE_TIMED) ||
	    !calls_step_in(thread, mode, clock, thread->top->edge, edge))
		return calls_release_guard(local, false);
	cmm_barrier(); /* The frames are read again, which spares saving registers. */
	thread->latest = edge;
	__builtin_prefetch(edge->successor);
	calls_push(thread, thread->top->inner, edge, sp);
	return calls_release_guard(local, true);
}

/* @top returns. Its call is of kind EDGE_TIMED. */
CALLS_INLINE bool calls_exit_timed(struct call_thread *thread, enum calls_mode mode,
				   enum clock_source clock, const struct call_frame *top,
				   uintptr_t sp, uintptr_t return_address,
				   struct thread_local_state *local)
{
	if (!calls_take_guard(local, sp, return_address))
		return false;

	const struct call_edge *to = top->outer->edge;

	if (caa_unlikely(thread->top != top) || !calls_have_version(thread) ||
	    (mode == CALLS_PROFILE && caa_unlikely(to->kind == EDGE_TINY)) ||
	    !calls_step(thread, mode, clock, CALL_EXIT, top->edge, to))
		return calls_release_guard(local, false);
	cmm_barrier();
	CMM_STORE_SHARED(thread->top, thread->top->outer);
	return calls_release_guard(local, true);
}

/*
 * The top frame makes a call of any other kind than EDGE_TIMED, and has a frame inside it. This and
 * the next function end differently for each mode, so that neither mode jumps to the other's end.
 */
CALLS_INLINE bool calls_enter_untimed(struct call_thread *thread, struct call_edge *edge,
				      uintptr_t sp)
{
	struct call_frame *frame = thread->top->inner;
	struct call_tally *tally = edge->tally;

	if (!calls_have_version(thread))
		return false;
	if (caa_likely(edge->kind == EDGE_SAMPLED)) {
		thread->latest = edge;
		calls_push(thread, frame, edge, sp);
		tally->calls++;
		return true;
	}

	struct arena_thread_calls *shared = &thread->slot->calls;

	if (caa_unlikely(CMM_LOAD_SHARED(shared->asked_at)))
		return false;
	thread->latest = edge;
	tally->untimed_calls++;
	calls_push(thread, frame, edge, sp);
	CMM_STORE_SHARED(shared->innermost, (uintptr_t)tally);
	return true;
}

/* The tick mode touches only the thread's own frames, which stay valid whatever the arena does. */
CALLS_INLINE bool calls_exit_untimed(struct call_thread *thread, const struct call_frame *top,
				     const struct call_edge *edge)
{
	struct call_frame *outer = top->outer;

	if (caa_likely(edge->kind == EDGE_SAMPLED)) {
		CMM_STORE_SHARED(thread->top, outer);
		return true;
	}

	struct arena_thread_calls *shared = &thread->slot->calls;

	if (!calls_have_version(thread) || caa_unlikely(CMM_LOAD_SHARED(shared->asked_at)))
		return false;
	CMM_STORE_SHARED(thread->top, outer);
	CMM_STORE_SHARED(shared->innermost, (uintptr_t)outer->edge->tally);
	return true;
}

/* Programs repeat themselves, and a right prediction avoids a cache miss in the table. */
CALLS_INLINE struct call_edge *calls_predict_edge(const struct call_thread *thread,
						  struct call_hook hook)
{
	const struct call_frame *top = thread->top;
	struct call_edge *edge = CMM_LOAD_SHARED(thread->latest->successor);

	if (call_edge_matches(edge, call_frame_context(top), hook) &&
	    caa_likely(top->sp - hook.sp == edge->gap) && caa_likely(top->inner))
		return edge;
	return NULL;
}

/* Returns the edge of a call that the fast path can take, or NULL. @thread must have a mode. */
CALLS_INLINE struct call_edge *calls_find_edge(struct call_thread *thread, struct call_hook hook)
{
	struct call_edge *edge = call_edge_find(thread, call_frame_context(thread->top), hook);

	if (caa_unlikely(!call_edge_fits(edge, thread->top, hook)) ||
	    caa_unlikely(!thread->top->inner))
		return NULL;
	return thread->latest->successor = edge;
}

/* The whole fast path, for @mode other than CALLS_OFF. */
CALLS_INLINE bool calls_try(struct call_thread *thread, enum calls_mode mode,
			    enum clock_source clock, bool is_exit, struct call_hook hook,
			    struct thread_local_state *local)
{
	if (caa_unlikely(thread->mode != mode))
		return false;
	if (is_exit) {
		const struct call_frame *top = CMM_LOAD_SHARED(thread->top);
		const struct call_edge *edge = CMM_LOAD_SHARED(top->edge);

		if (!call_frame_returns(top, edge, hook))
			return false;
		if (edge->kind != EDGE_TIMED)
			return calls_exit_untimed(thread, top, edge);
		return calls_exit_timed(thread, mode, clock, top, hook.sp, hook.return_address,
					local);
	}

	struct call_edge *edge = calls_predict_edge(thread, hook) ?: calls_find_edge(thread, hook);

	if (caa_unlikely(!edge))
		return false;
	if (edge->kind != EDGE_TIMED)
		return calls_enter_untimed(thread, edge, hook.sp);
	return calls_enter_timed(thread, mode, clock, edge, hook.sp, local);
}
