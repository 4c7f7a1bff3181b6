/*
 * A call proves that it is tiny in a trial, which is made of short rounds, so that being preempted
 * spoils only one of them. Limits are multiples of the cost of a timed hook, about 12 ns.
 */
#include "runtime/calls/tiny-calls.h"

#include <sys/param.h>

#include "runtime/calls/calls.h"
#include "runtime/threads/own-clocks.h"

#define CALLS_PER_ROUND 512
#define ROUNDS_AT_FIRST 32

/* The most for the mean self time. It includes one hook, and the rest is what timing costs. */
#define TINY_HOOKS 3

/* The self time also has the untimed callees. Each adds a hook to the limit, up to this many. */
#define TINY_CALLEES_MAX 8

/* An untimed call is slow if it keeps the drain waiting for this long. */
#define SLOW_HOOKS 256

/* A doubt of N makes the next trial last 2^N rounds. */
#define DOUBT_FOR_SLOW_CALL 6
#define DOUBT_FOR_TIMED_CALLEE 1
#define DOUBT_MAX 20

bool (*tiny_calls_are_recorded)(void);

static uint64_t ticks_of_hooks(uint64_t count)
{
	return count * call_cost_of_1000_hooks(EDGE_TIMED) / 1000;
}

static bool are_untimed_calls_allowed(void)
{
	if (tiny_calls_are_recorded)
		return tiny_calls_are_recorded();
	return !weft_runtime.settings.calls_time_all &&
	       !CMM_LOAD_SHARED(weft_runtime.arena->calls.times_all);
}

static void begin_round(struct call_tally *tally)
{
	tally->trial.time_before = (uint32_t)tally->time;
	tally->trial.calls_left = CALLS_PER_ROUND;
	tally->trial.has_timed_callee = false;
}

static void end_round(struct call_tally *tally)
{
	struct call_trial *trial = &tally->trial;
	uint32_t ticks = (uint32_t)tally->time - trial->time_before;
	uint64_t limit = TINY_HOOKS + trial->tiny_callees;

	if (!tally->calls ||
	    (!trial->has_timed_callee && ticks > ticks_of_hooks(limit * CALLS_PER_ROUND)))
		trial->rounds_left = MAX(trial->rounds_left, ROUNDS_AT_FIRST);
	else if (!trial->has_timed_callee && trial->rounds_left)
		trial->rounds_left--;
	/* An outermost call has no caller that could take its time. */
	trial->has_passed = !trial->rounds_left && !trial->has_timed_callee &&
			    tally->from != CALL_PATH_NONE && are_untimed_calls_allowed();
	begin_round(tally);
}

static void stop_timing(struct call_thread *thread, struct call_edge *edge)
{
	struct call_trial *trial = &edge->tally->trial;
	struct call_trial *caller = &thread->top->edge->tally->trial;

	if (!trial->has_ever_passed)
		caller->tiny_callees =
			MIN(caller->tiny_callees + 1 + trial->tiny_callees, TINY_CALLEES_MAX);
	trial->has_ever_passed = true;
	edge->kind = EDGE_TINY;
	CMM_STORE_SHARED(thread->slot->calls.has_untimed_calls, true);
}

static void time_again(struct call_edge *edge, uint32_t rounds)
{
	edge->kind = EDGE_TIMED;
	edge->tally->trial.has_passed = false;
	edge->tally->trial.rounds_left = rounds;
	begin_round(edge->tally);
}

/* Has @frame timed again, with its tiny callers. A @doubt of 0 only checks it for one round. */
static void time_frames_again(const struct call_frame *frame, unsigned doubt)
{
	struct call_trial *trial = &frame->edge->tally->trial;

	trial->doubt = doubt ? MIN(trial->doubt + doubt, DOUBT_MAX) : MAX(trial->doubt, 1) - 1;
	time_again(frame->edge, doubt ? 1U << trial->doubt : 1);
	for (frame = frame->outer; frame->edge->kind == EDGE_TINY; frame = frame->outer)
		time_again(frame->edge, 1);
}

void tiny_calls_count(struct call_thread *thread, struct call_edge *edge)
{
	struct call_tally *tally = edge->tally;

	if (edge->kind == EDGE_TIMED && !tally->trial.calls_left) {
		end_round(tally);
		if (tally->trial.has_passed)
			stop_timing(thread, edge);
	}
	if (edge->kind != EDGE_TIMED) {
		tally->untimed_calls++;
		return;
	}
	if (thread->top->edge->kind == EDGE_TINY)
		time_frames_again(thread->top, DOUBT_FOR_TIMED_CALLEE);
	thread->top->edge->tally->trial.has_timed_callee = true;
	tally->trial.calls_left--;
	tally->calls++;
}

/*
 * Returns how many ticks since its last answer the thread has spent waiting for a CPU, which is no
 * fault of the function that it was in. It is 0 if the thread may have blocked instead.
 */
static uint64_t find_preempted_ticks(struct call_thread *thread, uint64_t now)
{
	const unsigned needed = THREAD_CLOCK_RUNNING | THREAD_CLOCK_SWITCHES;
	struct thread_clocks before = thread->clocks;
	uint64_t elapsed_ticks = now - thread->answered_at;
	uint64_t began_ns = thread->answered_ns;

	if (weft_runtime.sandboxed || !process_begin_system_calls())
		return 0;
	thread->answered_at = now;
	thread->answered_ns = clock_monotonic_ns();
	thread->clocks = own_clocks_read(false);
	process_end_system_calls();

	uint64_t elapsed_ns = thread->answered_ns - began_ns;
	uint64_t running_ns = thread->clocks.running - before.running;

	if ((before.known & thread->clocks.known & needed) != needed ||
	    thread->clocks.switches != before.switches || running_ns >= elapsed_ns)
		return 0;
	return (uint64_t)((double)elapsed_ticks * (1 - (double)running_ns / (double)elapsed_ns));
}

/* In the drop-in, a session that wants every call timed may take the place of another. */
static void time_everything(struct call_thread *thread)
{
	for (size_t i = 0; i <= thread->bucket_mask; i++) {
		if (thread->buckets[i] && thread->buckets[i]->kind == EDGE_TINY)
			time_again(thread->buckets[i], 1);
	}
	CMM_STORE_SHARED(thread->slot->calls.has_untimed_calls, false);
}

void tiny_calls_answer_drain(struct call_thread *thread, uint64_t now)
{
	struct arena_thread_calls *shared = &thread->slot->calls;

	if (!CMM_LOAD_SHARED(shared->asked_at))
		return;

	/* Until the time is added, the drain must not take all of it for the caller's. */
	CMM_STORE_SHARED(shared->current, 0);

	uint64_t asked_at = uatomic_xchg(&shared->asked_at, 0);
	uint64_t began = asked_at > CALL_ASKING ? MAX(asked_at, shared->since) : now;
	uint64_t ticks = now - MIN(began, now);
	uint64_t preempted = find_preempted_ticks(thread, now);
	struct call_frame *frame = thread->top;

	if (ticks < CALL_STUCK_TICKS(weft_runtime.clock))
		ticks -= MIN(ticks, preempted);
	while (frame->edge->kind == EDGE_HIDDEN)
		frame = frame->outer;
	if (frame->edge->kind == EDGE_TINY) {
		calls_add_time(shared, call_frame_timed(frame)->edge->tally, &shared->outside,
			       MAX(now - ticks, shared->since));
		time_frames_again(frame,
				  ticks > ticks_of_hooks(SLOW_HOOKS) ? DOUBT_FOR_SLOW_CALL : 0);
	}
	if (!are_untimed_calls_allowed())
		time_everything(thread);
}
