/* Emits the call mode and paths. call-steps.c and call-tallies.c emit what happened on them. */
#include <sys/param.h>

#include "probes/drain/drain-state.h"
#include "weft/settings.h"

#define PATH_SIZE_MAX 15

/* The drop-in emits more often, because it loses what is left when a session stops. */
#define TALLY_INTERVAL_NS(drain) (((drain)->backend == BACKEND_DROPIN ? 20 : 100) * NS_PER_MS)

void calls_drain_read_mode(struct drain *drain)
{
	const struct arena_calls *shared = &drain->arena->calls;
	struct drain_calls *calls = &drain->calls;
	uint32_t mode = CMM_LOAD_SHARED(shared->mode);

	/* Pairs with the barrier in the runtime's publish_mode(). */
	cmm_smp_rmb();
	calls->hook_ps = tick_converter_duration_ns(drain->tick_converter,
						    CMM_LOAD_SHARED(shared->ticks_per_1000_hooks));
	calls->untimed_hook_ps = tick_converter_duration_ns(
		drain->tick_converter, CMM_LOAD_SHARED(shared->ticks_per_1000_untimed_hooks));
	if (mode == calls->mode && calls->mode_epoch == drain->epoch)
		return;

	uint32_t depth = CMM_LOAD_SHARED(shared->depth_limit);

	calls->mode = mode;
	calls->mode_epoch = drain->epoch;
	calls->shortest_ns = CMM_LOAD_SHARED(shared->shortest_ns);
	if (mode == CALLS_PROFILE)
		drain_emit_mode(drain, calls_profile, depth, calls->shortest_ns);
	else if (mode == CALLS_TICK)
		drain_emit_mode(drain, calls_tick, depth, calls->shortest_ns);
	else if (mode == CALLS_TRACE)
		drain_emit_mode(drain, calls_trace, depth, calls->shortest_ns);
	for (const struct call_pattern *pattern = calls->patterns; pattern && pattern->text;
	     pattern++)
		drain_emit(drain, call_filter, drain->now, 0, pattern->excludes, pattern->text);
}

void drain_emit_call_patterns(struct drain *drain, const struct call_pattern *patterns)
{
	drain->calls.patterns = patterns;
}

void calls_drain_flush_paths(struct drain *drain)
{
	drain->definition_bytes += drain->calls.paths.size;
	drain->calls.paths.time = drain->now;
	drain_emit_block(drain, call_paths, &drain->calls.paths, 0);
}

struct call_path calls_drain_read_path(struct drain *drain, uint32_t number)
{
	const struct arena_path *entry =
		arena_reader_entry(drain->reader, TABLE_CALL_PATHS, calls.paths, number);
	struct call_path path = entry ? entry->path : (struct call_path){ 0 };

	cmm_barrier(); /* The program may change the entry, so it is read only once. */
	return path;
}

void calls_drain_define(struct drain *drain, uint32_t path)
{
	struct drain_calls *calls = &drain->calls;

	calls->highest_path_defined = MAX(calls->highest_path_defined, path);
	while (path && !bitmap_test(calls->paths_defined, path)) {
		struct call_path entry = calls_drain_read_path(drain, path);
		uint32_t parent = call_path_parent(entry, path);

		definitions_ensure_stack(drain, entry.site);
		if (calls->paths.size + PATH_SIZE_MAX > BLOCK_SIZE_MAX)
			calls_drain_flush_paths(drain);

		uint8_t *start = block_end(&calls->paths);
		uint8_t *end = block_put_number(start, path);

		end = block_put_number(block_put_number(end, path - parent), entry.site);
		calls->paths.size += end - start;
		bitmap_set(calls->paths_defined, path);
		path = parent;
	}
}

static void emit_losses(struct drain *drain, int index, bool last)
{
	const struct arena_thread_calls *shared = &drain_slot_at(drain, index)->calls;
	struct drained_thread_calls *thread = &drain->threads[index].calls;
	uint64_t lost =
		CMM_LOAD_SHARED(shared->lost.calls) + CMM_LOAD_SHARED(shared->lost.untimed_calls);
	uint32_t deferred = CMM_LOAD_SHARED(shared->deferred);

	if (lost > thread->lost)
		drain_emit(drain, loss, drain->now, 0, LOSS_CALL_TABLE, lost - thread->lost);
	thread->lost = lost;
	if (last && deferred)
		drain_emit(drain, loss, drain->now, 0, LOSS_SIGNAL_HANDLER, deferred);
}

/* See runtime/calls/tiny-calls.h. The time is read last, so that no hook can have run since. */
static void ask_for_clock(struct drain *drain, int index)
{
	struct arena_thread_calls *shared = &drain_slot_at(drain, index)->calls;

	if (!CMM_LOAD_SHARED(shared->has_untimed_calls) || CMM_LOAD_SHARED(shared->asked_at))
		return;
	(void)uatomic_xchg(&shared->asked_at, CALL_ASKING);
	uatomic_cmpxchg(&shared->asked_at, CALL_ASKING,
			clock_ticks_in_order(drain->tick_converter->source));
}

static void end_thread(struct drain *drain, int index, bool exited)
{
	if (!CMM_LOAD_SHARED(drain->arena->calls.mode))
		return;
	ask_for_clock(drain, index);
	call_steps_flush(drain, index, exited);
	if (drain->long_calls.watcher.find_limit)
		long_calls_check(drain, index, exited);
	if (exited) {
		calls_drain_read_mode(drain);
		call_tallies_emit(drain, index, true);
		call_tallies_release(drain, index);
		emit_losses(drain, index, true);
	}
}

void drain_emit_patches(struct drain *drain, const struct patch_note *(*take)(void))
{
	drain->take_patch_note = take;
}

static void end_pass(struct drain *drain, bool last)
{
	struct drain_calls *calls = &drain->calls;
	const struct patch_note *note;

	CMM_STORE_SHARED(drain->arena->calls.times_all, !emit_wants_untimed_calls());
	while (drain->take_patch_note && !drain->paused && (note = drain->take_patch_note()))
		drain_emit(drain, patch, drain->now, 0, note);
	if (!last && drain->now < calls->tallies_emitted_at + TALLY_INTERVAL_NS(drain) &&
	    !drain->paused)
		return;
	if (CMM_LOAD_SHARED(drain->arena->calls.mode)) {
		calls_drain_read_mode(drain);
		bitmap_for_each(index, drain->arena->threads_used, ARENA_THREADS) {
			if (drain->threads[index].abandoned || !drain->threads[index].tid)
				continue;
			if (last)
				call_steps_flush(drain, index, true);
			call_tallies_emit(drain, index, last);
			emit_losses(drain, index, last);
		}
	}
	calls->tallies_emitted_at = drain->now;
}

static void begin_epoch(struct drain *drain)
{
	struct drain_calls *calls = &drain->calls;

	if (calls->highest_path_defined)
		memset(calls->paths_defined, 0,
		       BITMAP_WORDS(calls->highest_path_defined + 1) * sizeof(uint64_t));
	calls->highest_path_defined = 0;
}

const struct drain_subject calls_drain = { call_steps_read, end_thread, end_pass, begin_epoch };
