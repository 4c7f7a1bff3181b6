/*
 * Emits the tallies of --calls=profile and --calls=tick. Each event has only the growth since the
 * last one, so the events of any piece of a trace can be added up.
 */
#include <sys/param.h>

#include "probes/drain/drain-state.h"

#define TALLY_SIZE_MAX 30

/* Converting this many ticks gives their rate to twelve digits. */
#define RATE_TICKS (1ULL << 40)

struct tally_pass {
	struct drain *drain;
	int index;
	double ns_per_tick;
	bool last;
	bool sampled; /* Whether the times in the current block are sampled. */
};

static struct call_chunk *owned_chunk(struct drain *drain, int index, uint32_t number)
{
	/* Pairs with the barrier in the runtime's claim_chunk(). */
	cmm_smp_rmb();
	if (number - 1 >= CALL_CHUNKS)
		return NULL;

	struct call_chunk *chunk = &drain->arena->calls.chunks[number - 1];

	return CMM_LOAD_SHARED(chunk->owner) == index ? chunk : NULL;
}

static void flush(const struct tally_pass *pass)
{
	struct drain *drain = pass->drain;
	struct drain_calls *calls = &drain->calls;
	uint64_t since = MAX(calls->tallies_emitted_at, drain->started);

	if (!calls->tallies.size)
		return;
	definitions_ensure_thread(drain, pass->index);
	calls_drain_flush_paths(drain);
	calls->tallies.time = drain->now;
	drain_emit_block(drain, call_tallies, &calls->tallies, drain->threads[pass->index].tid,
			 since, pass->sampled, pass->sampled ? 0 : calls->hook_ps);
	calls->untimed.time = drain->now;
	/* A disabled event must take no sequence number, or it would seem to be lost. */
	if (!lttng_ust_tracepoint_enabled(weft, call_untimed))
		calls->untimed.size = 0;
	drain_emit_block(drain, call_untimed, &calls->untimed, drain->threads[pass->index].tid,
			 since, calls->untimed_hook_ps);
}

/* Converts an address in the traced process. Returns NULL if it is in no chunk's tallies. */
static const struct call_tally *tally_at(const struct drain *drain, uintptr_t address)
{
	const struct arena_calls *shared = &drain->arena->calls;
	uintptr_t offset = address - shared->chunks_address;
	size_t chunk = offset / sizeof(struct call_chunk);
	size_t tally = (offset % sizeof(struct call_chunk) - offsetof(struct call_chunk, tallies)) /
		       sizeof(struct call_tally);

	return chunk < CALL_CHUNKS && tally < CHUNK_TALLIES ? &shared->chunks[chunk].tallies[tally]
							    : NULL;
}

static uint64_t ticks_until_now(const struct tally_pass *pass, uint64_t ticks)
{
	const struct drain *drain = pass->drain;
	uint64_t time = tick_converter_ns(drain->tick_converter, ticks);

	return time < drain->now ? (uint64_t)((double)(drain->now - time) / pass->ns_per_tick) : 0;
}

/*
 * Returns @tally's ticks since the last hook. For a function that blocks, no hook adds those. If an
 * untimed call has left the drain's question unanswered, the time since then is not its caller's.
 * Until the call is certainly slow, that time is held back for the thread to decide on.
 */
static uint64_t unattributed_ticks(const struct tally_pass *pass, const struct call_tally *tally)
{
	const struct drain *drain = pass->drain;
	const struct arena_thread_calls *thread = &drain_slot_at(drain, pass->index)->calls;

	/* These pair with the barriers in calls_add_time(). */
	cmm_smp_rmb();

	const struct call_tally *current = tally_at(drain, CMM_LOAD_SHARED(thread->current));
	const struct call_tally *innermost = tally_at(drain, CMM_LOAD_SHARED(thread->innermost));

	if (!current || (tally != current && tally != innermost))
		return 0;
	cmm_smp_rmb();

	uint64_t ticks = ticks_until_now(pass, CMM_LOAD_SHARED(thread->since));
	uint64_t asked_at = CMM_LOAD_SHARED(thread->asked_at);
	uint64_t unanswered = 0;

	if (innermost && CMM_LOAD_SHARED(innermost->trial.has_passed) && asked_at > CALL_ASKING)
		unanswered = MIN(ticks, ticks_until_now(pass, asked_at));
	if (tally == current)
		return ticks - unanswered;
	return pass->last || unanswered >= CALL_STUCK_TICKS(drain->tick_converter->source)
		       ? unanswered
		       : 0;
}

static void put_number(struct block *block, uint64_t number)
{
	uint8_t *start = block_end(block);

	block->size += block_put_number(start, number) - start;
}

static void put_calls(struct block *block, const struct call_tally *tally, uint64_t calls)
{
	put_number(block, tally->path % CALL_PATHS);
	put_number(block, tally->from % CALL_PATHS);
	put_number(block, calls);
}

static void pack_tally(struct tally_pass *pass, const struct call_tally *shared,
		       struct emitted_tally *emitted)
{
	struct block *block = &pass->drain->calls.tallies;
	uint64_t untimed = CMM_LOAD_SHARED(shared->untimed_calls) - emitted->untimed_calls;
	uint64_t calls =
		CMM_LOAD_SHARED(shared->calls) + emitted->untimed_calls + untimed - emitted->calls;
	uint64_t time = CMM_LOAD_SHARED(shared->time);

	time += unattributed_ticks(pass, shared) - emitted->time;
	/* The drain adds unattributed time early, so it may be ahead of the thread for a while. */
	if ((int64_t)time < 0)
		time = 0;
	if (!calls && !time)
		return;
	emitted->calls += calls;
	emitted->time += time;
	emitted->untimed_calls += untimed;

	struct call_tally tally = *shared;

	cmm_barrier();
	if (tally.ticked != pass->sampled || block->size + TALLY_SIZE_MAX > BLOCK_SIZE_MAX)
		flush(pass);
	pass->sampled = tally.ticked;
	calls_drain_define(pass->drain, tally.path % CALL_PATHS);
	calls_drain_define(pass->drain, tally.from % CALL_PATHS);
	if (!tally.ticked)
		time = tick_converter_duration_ns(pass->drain->tick_converter, time);
	put_calls(block, &tally, calls);
	put_number(block, time);
	if (untimed)
		put_calls(&pass->drain->calls.untimed, &tally, MIN(untimed, calls));
}

static void pack_chunk(struct tally_pass *pass, const struct call_chunk *chunk)
{
	struct drain *drain = pass->drain;
	struct emitted_tally *emitted = drain->calls.emitted[chunk - drain->arena->calls.chunks];
	size_t used = CMM_LOAD_SHARED(chunk->used);

	/* Pairs with the barrier in the runtime's claim_tally(). */
	cmm_smp_rmb();
	for (size_t i = 0; i < MIN(used, CHUNK_TALLIES); i++)
		pack_tally(pass, &chunk->tallies[i], &emitted[i]);
}

void call_tallies_emit(struct drain *drain, int index, bool last)
{
	uint32_t number = CMM_LOAD_SHARED(drain_slot_at(drain, index)->calls.first_chunk);
	uint64_t bytes_before = drain->bytes_in_epoch;
	uint64_t rate_ns = tick_converter_duration_ns(drain->tick_converter, RATE_TICKS);
	struct tally_pass pass = { drain, index, (double)MAX(rate_ns, 1) / RATE_TICKS,
				   .last = last };
	const struct call_chunk *chunk;

	for (size_t i = 0; i < CALL_CHUNKS && (chunk = owned_chunk(drain, index, number)); i++) {
		pack_chunk(&pass, chunk);
		number = CMM_LOAD_SHARED(chunk->next);
	}
	flush(&pass);
	/* Tallies do not count towards ending the epoch, which would only repeat definitions. */
	drain->bytes_in_epoch = bytes_before;
}

void call_tallies_release(struct drain *drain, int index)
{
	struct arena_thread_calls *thread = &drain_slot_at(drain, index)->calls;
	uint32_t number = uatomic_xchg(&thread->first_chunk, 0);
	struct call_chunk *chunk;

	for (size_t i = 0; i < CALL_CHUNKS && (chunk = owned_chunk(drain, index, number)); i++) {
		size_t released = number - 1;

		number = uatomic_xchg(&chunk->next, 0);
		chunk->used = 0;
		memset(drain->calls.emitted[released], 0, sizeof drain->calls.emitted[released]);
		bitmap_release(drain->arena->calls.chunks_used, released);
	}
}
