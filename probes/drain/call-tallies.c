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
	uintptr_t untimed; /* The address of the innermost call's tally if that is untimed, or 0. */
	bool sampled;      /* Whether the times in the current block are sampled. */
};

static struct call_chunk *owned_chunk(struct drain *drain, int index, uint32_t number)
{
	/* Pairs with the barrier in the runtime's claim_chunk(). */
	cmm_smp_rmb();
	if (number - 1 >= CALL_CHUNKS)
		return NULL;

	struct call_chunk *chunk =
		arena_reader_entry(drain->reader, TABLE_CALL_CHUNKS, calls.chunks, number - 1);

	return chunk && CMM_LOAD_SHARED(chunk->owner) == index ? chunk : NULL;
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
	if (!emit_wants_untimed_calls())
		calls->untimed.size = 0;
	drain_emit_block(drain, call_untimed, &calls->untimed, drain->threads[pass->index].tid,
			 since, calls->untimed_hook_ps);
}

static uint64_t ticks_until_now(const struct tally_pass *pass, uint64_t ticks)
{
	const struct drain *drain = pass->drain;
	uint64_t time = tick_converter_ns(drain->tick_converter, ticks);

	return time < drain->now ? (uint64_t)((double)(drain->now - time) / pass->ns_per_tick) : 0;
}

/*
 * Returns the ticks since the last hook, for the tally at this address. For a function that blocks,
 * no hook adds those. If an untimed call has left the drain's question unanswered, the time since
 * then is not its caller's. Until the call is certainly slow, that time is held back for the thread
 * to decide on.
 */
static uint64_t unattributed_ticks(const struct tally_pass *pass, uintptr_t tally)
{
	const struct drain *drain = pass->drain;
	const struct arena_thread_calls *thread = &drain_slot_at(drain, pass->index)->calls;

	/* These pair with the barriers in calls_add_time(). */
	cmm_smp_rmb();

	uintptr_t current = CMM_LOAD_SHARED(thread->current);

	if (!current || (tally != current && tally != pass->untimed))
		return 0;
	cmm_smp_rmb();

	uint64_t ticks = ticks_until_now(pass, CMM_LOAD_SHARED(thread->since));
	uint64_t asked_at = CMM_LOAD_SHARED(thread->asked_at);
	uint64_t unanswered = 0;

	if (pass->untimed && CMM_LOAD_SHARED(thread->innermost) == pass->untimed &&
	    asked_at > CALL_ASKING)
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

static void pack_tally(struct tally_pass *pass, struct call_chunk *chunk, size_t index)
{
	const struct call_tally *shared = &chunk->tallies[index];
	struct emitted_tally *emitted = &chunk->emitted[index];
	uintptr_t address = CMM_LOAD_SHARED(chunk->tallies_address) + index * sizeof *shared;
	struct block *block = &pass->drain->calls.tallies;
	uint64_t untimed = CMM_LOAD_SHARED(shared->untimed_calls) - emitted->untimed_calls;
	uint64_t calls =
		CMM_LOAD_SHARED(shared->calls) + emitted->untimed_calls + untimed - emitted->calls;
	uint64_t time = CMM_LOAD_SHARED(shared->time);

	time += unattributed_ticks(pass, address) - emitted->time;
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

static void pack_chunk(struct tally_pass *pass, struct call_chunk *chunk)
{
	size_t used = CMM_LOAD_SHARED(chunk->used);

	/* Pairs with the barrier in the runtime's call_tables_claim_tally(). */
	cmm_smp_rmb();
	for (size_t i = 0; i < MIN(used, CHUNK_TALLIES); i++)
		pack_tally(pass, chunk, i);
}

static uintptr_t find_untimed(struct drain *drain, int index)
{
	const struct arena_thread_calls *thread = &drain_slot_at(drain, index)->calls;
	uintptr_t innermost = CMM_LOAD_SHARED(thread->innermost);
	uint32_t number = CMM_LOAD_SHARED(thread->first_chunk);
	const struct call_chunk *chunk;

	if (!CMM_LOAD_SHARED(thread->has_untimed_calls))
		return 0;
	for (size_t i = 0; i < CALL_CHUNKS && (chunk = owned_chunk(drain, index, number)); i++) {
		size_t at = (innermost - CMM_LOAD_SHARED(chunk->tallies_address)) /
			    sizeof *chunk->tallies;

		if (at < CHUNK_TALLIES)
			return CMM_LOAD_SHARED(chunk->tallies[at].trial.has_passed) ? innermost : 0;
		number = CMM_LOAD_SHARED(chunk->next);
	}
	return 0;
}

void call_tallies_emit(struct drain *drain, int index, bool last)
{
	uint32_t number = CMM_LOAD_SHARED(drain_slot_at(drain, index)->calls.first_chunk);
	uint64_t bytes_before = drain->bytes_in_epoch;
	uint64_t rate_ns = tick_converter_duration_ns(drain->tick_converter, RATE_TICKS);
	struct tally_pass pass = { drain, index, (double)MAX(rate_ns, 1) / RATE_TICKS, .last = last,
				   .untimed = find_untimed(drain, index) };
	struct call_chunk *chunk;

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
		memset(chunk->emitted, 0, sizeof chunk->emitted);
		bitmap_release(drain->arena->calls.chunks_used, released);
	}
}
