/* The slow path of the hooks. The time spent here is not added to any function. */
#include "runtime/calls/calls.h"

#include <sys/param.h>

#include "runtime/calls/call-filter.h"
#include "runtime/calls/tiny-calls.h"
#include "runtime/cpu/cpu-timer.h"
#include "unwind/unwind.h"

/* An exit hook is trusted without unwinding if alloca() has taken less than this. */
#define ALLOCA_MAX 4096

/* pthread_setspecific() allocates for any later key. */
#define KEYS_WITHOUT_ALLOCATION 32

#define HOOK_LIBRARIES 2

static struct {
	uintptr_t start;
	uintptr_t end;
} hook_code[HOOK_LIBRARIES];

static pthread_key_t exit_key;
static bool has_exit_key;
static bool hooks_are_direct;

static struct call_edge *timed_edge(const struct call_thread *thread)
{
	return call_frame_timed(thread->top)->edge;
}

static void disable_fast_path(void)
{
	CMM_STORE_SHARED(weft_calls.direct, &call_thread_none);
	CMM_STORE_SHARED(weft_calls.fast, &call_thread_none);
	cmm_barrier();
}

/* An exiting thread stays on the slow path, since it will soon give up its slot and memory. */
static void enable_fast_path(struct call_thread *thread)
{
	thread->version = calls_version(thread->image, thread->unloads);
	cmm_barrier();
	CMM_STORE_SHARED(weft_calls.fast, thread);
	if (hooks_are_direct)
		CMM_STORE_SHARED(weft_calls.direct, thread);
	if (CMM_LOAD_SHARED(thread->deferred_count) || weft_thread.exit_rounds || !has_exit_key)
		disable_fast_path();
}

static void add_time_until(struct call_thread *thread, uint64_t time)
{
	struct arena_thread_calls *shared = &thread->slot->calls;

	if (thread->mode != CALLS_PROFILE)
		return;
	tiny_calls_answer_drain(thread, time);
	calls_add_time(shared, timed_edge(thread)->tally, &shared->outside,
		       MAX(time, shared->since));
}

/*
 * Tells the drain which path the thread is on from now on, and leaves room in the ring for one more
 * entry. The time since @began was weft's overhead. @is_live is false for a deferred hook, which is
 * recorded at its own time. Returns false if the ring is full.
 */
static bool set_position(struct call_thread *thread, uint64_t began, bool is_live)
{
	struct arena_thread *slot = thread->slot;
	const struct call_frame *frame = call_frame_timed(thread->top);
	uint64_t *entry = NULL;

	if (thread->mode == CALLS_TRACE) {
		entry = ring_reserve(&slot->ring, (CALL_POSITION_WORDS + 1) * sizeof *entry);
		if (!entry)
			return false;
		thread->segment_head = slot->ring.head - slot->ring.head % SEGMENT_SIZE;
		thread->segment = (char *)entry - slot->ring.head % SEGMENT_SIZE;
	}

	uint64_t now = is_live ? process_now() : MAX(began, slot->calls.since);

	CMM_STORE_SHARED(slot->calls.since, now);
	cmm_smp_wmb(); /* See calls_add_time(). */
	CMM_STORE_SHARED(slot->calls.current,
			 thread->mode == CALLS_PROFILE ? (uintptr_t)frame->edge->tally : 0);
	CMM_STORE_SHARED(slot->calls.innermost, (uintptr_t)thread->top->edge->tally);
	if (entry) {
		uint32_t left_out = frame->depth ? call_edges_count_not_included(thread) : 0;

		entry[0] = call_entry(CALL_POSITION, frame->edge->path, frame->depth - left_out);
		entry[1] = now;
		entry[2] = is_live && now > began ? now - began : 0;
		ring_commit(&slot->ring, CALL_POSITION_WORDS * sizeof *entry);
	}
	return true;
}

/* A deferred hook is no longer on the stack, so the unwinder can check only a live one. */
static struct call_edge *find_edge(struct call_thread *thread, struct call_hook hook, bool is_live)
{
	struct call_edge *edge = call_edge_find(thread, call_frame_context(thread->top), hook);

	if (call_edge_fits(edge, thread->top, hook))
		return edge;
	if (!is_live)
		return call_edges_get(thread, hook);

	uint32_t frame_size = call_stacks_sync(thread, hook, false);

	edge = call_edges_get(thread, hook);
	if (edge) {
		edge->frame_size = frame_size ?: edge->frame_size;
		call_edge_confirm(edge, thread->top, hook);
	}
	return edge;
}

static bool enter(struct call_thread *thread, struct call_hook hook, uint64_t began, bool is_live)
{
	struct call_edge *edge = find_edge(thread, hook, is_live);
	struct arena_thread *slot = thread->slot;

	if (!edge || !call_stacks_grow(thread)) {
		slot->calls.lost.calls++;
		return set_position(thread, began, is_live);
	}
	if (thread->mode == CALLS_PROFILE)
		tiny_calls_count(thread, edge);
	else
		edge->tally->calls++;
	if (thread->mode != CALLS_TRACE || edge->path & CALL_HIDDEN) {
		calls_push(thread, thread->top->inner, edge, hook.sp);
		return set_position(thread, began, is_live);
	}

	bool is_written = set_position(thread, began, is_live) &&
			  calls_write(thread, slot, CALL_ENTER, edge->path, slot->calls.since);

	calls_push(thread, thread->top->inner, edge, hook.sp);
	return is_written;
}

static bool leave(struct call_thread *thread, struct call_hook hook, uint64_t began, bool is_live)
{
	struct call_frame *top = thread->top;
	struct arena_thread *slot = thread->slot;

	if (!call_frame_returns(top, top->edge, hook) &&
	    (top->edge->function != hook.function ||
	     (is_live && top->sp - hook.sp >= ALLOCA_MAX))) {
		if (is_live)
			call_stacks_sync(thread, hook, true);
		return set_position(thread, began, is_live);
	}
	if (thread->mode != CALLS_TRACE || top->edge->path & CALL_HIDDEN) {
		thread->top = top->outer;
		return set_position(thread, began, is_live);
	}

	bool is_written =
		set_position(thread, began, is_live) &&
		calls_write(thread, slot, CALL_EXIT, top->outer->edge->path, slot->calls.since);

	thread->top = top->outer;
	return is_written;
}

/* A patched function's return also ends those that have reached it by tail calls. */
static bool leave_patched(struct call_thread *thread, struct call_hook hook, uint64_t began,
			  bool is_live)
{
	bool is_written = true;

	if (is_live && !call_frame_is_left_by(thread->top, hook))
		call_stacks_sync(thread, hook, true);
	if (!call_frame_is_left_by(thread->top, hook))
		return set_position(thread, began, is_live);
	while (call_frame_is_left_by(thread->top, hook)) {
		hook.function = thread->top->edge->function;
		is_written = leave(thread, hook, began, is_live);
		/* The overhead so far has been written. */
		began = thread->slot->calls.since;
	}
	return is_written;
}

/* Records one hook. Returns false if the thread's new position could not be written. */
static bool apply(struct call_thread *thread, const struct deferred_hook *event, bool is_live)
{
	add_time_until(thread, event->time);
	if (event->hook.function == CALL_ALL_PATCHED)
		return leave_patched(thread, event->hook, event->time, is_live);
	return (event->is_exit ? leave : enter)(thread, event->hook, event->time, is_live);
}

/* Queues a hook from a signal handler that interrupted weft. The next normal hook records it. */
static void defer(struct deferred_hook *event)
{
	struct call_thread *thread = weft_calls.own;

	if (thread_has_slot() && thread->image == weft_process.image &&
	    CMM_LOAD_SHARED(thread->deferred_count) < DEFERRED_HOOKS_MAX) {
		uint32_t count = uatomic_add_return(&thread->deferred_count, 1);

		event->time = process_now();
		thread->deferred[(count - 1) % DEFERRED_HOOKS_MAX] = *event;
		CMM_STORE_SHARED(thread->slot->calls.deferred, count);
		disable_fast_path();
	} else if (!event->is_exit) {
		process_count_loss(LOSS_SIGNAL_HANDLER);
	}
}

static void record_deferred(struct call_thread *thread)
{
	uint32_t done = 0;
	uint32_t count;

	while ((count = uatomic_cmpxchg(&thread->deferred_count, done, 0)) != done) {
		for (; done < count; done++) {
			struct deferred_hook *event = &thread->deferred[done % DEFERRED_HOOKS_MAX];

			/* It is empty if a nested handler jumped out while it was being filled. */
			if (event->hook.function)
				apply(thread, event, false);
			event->hook.function = 0;
		}
	}
	CMM_STORE_SHARED(thread->slot->calls.deferred, 0);
}

static void publish_mode(enum calls_mode mode)
{
	struct arena_calls *calls = &weft_runtime.arena->calls;

	if (has_exit_key)
		pthread_setspecific(exit_key, &exit_key);
	calls->depth_limit = weft_runtime.settings.calls_depth;
	calls->shortest_ns = weft_runtime.settings.calls_min_ns;

	/* It is 0 while another thread measures it. */
	uint64_t cost = mode == CALLS_TICK ? 0 : call_cost_of_1000_hooks(EDGE_TIMED);

	if (cost) {
		calls->ticks_per_1000_hooks = cost;
		calls->ticks_per_1000_untimed_hooks = call_cost_of_1000_hooks(EDGE_TINY);
	}
	/* Pairs with the barrier in calls_drain_read_mode(). */
	cmm_smp_wmb();
	CMM_STORE_SHARED(calls->mode, mode);
}

/* Stops the drain from counting more time, when the thread or its mode has ended. */
static void end_all_calls(struct call_thread *thread)
{
	uint64_t now = process_now();

	add_time_until(thread, now);
	thread->top = &thread->stack->base;
	set_position(thread, now, true);
}

static bool is_ready(const struct call_thread *thread)
{
	return thread_has_slot() && thread->image == weft_process.image && !thread->is_changing;
}

static void record(struct arena_thread *slot, enum calls_mode mode, struct deferred_hook *event)
{
	struct call_thread *thread = weft_calls.own;
	bool is_new = !is_ready(thread) || thread->mode != mode;

	disable_fast_path();
	event->time = process_now();
	if (is_new && is_ready(thread) && thread->mode == CALLS_TRACE) {
		struct call_frame *top = thread->top;

		end_all_calls(thread);
		thread->top = top;
	}
	if (mode == CALLS_TICK)
		cpu_timer_ensure();
	else if (thread->mode == CALLS_TICK && !cpu_timer_is_wanted())
		weft_cpu_timer_stop();
	if (is_new && mode != CALLS_OFF)
		publish_mode(mode);
	thread = call_thread_prepare(slot, mode);
	if (!thread) {
		slot->calls.lost.calls += !event->is_exit;
		return;
	}
	thread_refresh_name(slot);
	if (mode == CALLS_OFF) {
		thread->deferred_count = slot->calls.deferred = 0;
		set_position(thread, event->time, true);
		thread->is_changing = false;
		return;
	}
	if (thread->deferred_count)
		record_deferred(thread);

	bool is_recorded = apply(thread, event, true);

	thread->is_changing = false;
	if (is_recorded)
		enable_fast_path(thread);
}

void weft_calls_slowly(uintptr_t function, uintptr_t call_site, uintptr_t sp,
		       uintptr_t return_address, enum calls_mode mode, bool is_exit)
{
	struct deferred_hook event = { { function, call_site, sp, return_address }, 0, is_exit };
	struct guard guard;

	if (CMM_LOAD_SHARED(weft_process.state) == PROCESS_UNTRACED || guard_is_muted() ||
	    !call_filter_is_ready())
		return;
	if (weft_thread.guard_cfa && weft_thread.guard_cfa != sp) {
		enum unwind_reach reach =
			unwind_find_frame(weft_thread.guard_cfa, weft_thread.guard_return);

		if (reach == UNWIND_INTERRUPTED && mode != CALLS_OFF)
			defer(&event);
		if (reach != UNWIND_GONE)
			return;
	}
	if (guard_enter_at(&guard, sp, return_address) && guard_require_slot(&guard)) {
		record(guard.slot, mode, &event);
		guard_leave(&guard);
	}
}

/* Records the deferred hooks and ends all calls. Returns false if the state is not usable. */
static bool flush_thread(struct call_thread *thread)
{
	struct guard guard;

	if (!guard_enter(&guard))
		return false;

	bool was_ready = is_ready(thread);

	if (was_ready) {
		thread->is_changing = true;
		thread_read_name(thread->slot);
		record_deferred(thread);
		end_all_calls(thread);
		thread->is_changing = false;
	} else if (guard.slot) {
		CMM_STORE_SHARED(guard.slot->calls.current, 0);
		CMM_STORE_SHARED(guard.slot->calls.innermost, 0);
	}
	guard_leave(&guard);
	return was_ready;
}

/* pthread_exit() and cancellation run no exit hooks, and no later hook will empty the queue. */
static void end_thread(void *unused)
{
	struct call_thread *thread = weft_calls.own;

	(void)unused;
	disable_fast_path();
	while (flush_thread(thread) && CMM_LOAD_SHARED(thread->deferred_count))
		;
}

/* The guard does not cover a hook's first and last instructions. */
static bool is_in_hook(uintptr_t address)
{
	for (size_t i = 0; i < HOOK_LIBRARIES; i++) {
		if (address >= hook_code[i].start && address < hook_code[i].end)
			return true;
	}
	return weft_thread.guard_cfa != 0;
}

static void on_tick(uint64_t elapsed_ns, uintptr_t interrupted_at)
{
	struct call_thread *thread = weft_calls.own;

	if (thread->mode == CALLS_TICK && is_ready(thread) && !is_in_hook(interrupted_at))
		timed_edge(thread)->tally->time += elapsed_ns;
}

void weft_calls_init(uintptr_t address, bool are_direct)
{
	static size_t libraries;
	struct dl_find_object object;

	hooks_are_direct = are_direct;
	if (libraries == 0) {
		has_exit_key = pthread_key_create(&exit_key, end_thread) == 0 &&
			       exit_key < KEYS_WITHOUT_ALLOCATION;
		weft_cpu_timer_on_tick = on_tick;
	}
	if (libraries < HOOK_LIBRARIES && find_object((void *)address, &object) == 0) {
		hook_code[libraries].start = (uintptr_t)object.dlfo_map_start;
		hook_code[libraries].end = (uintptr_t)object.dlfo_map_end;
	}
	libraries++;
}
