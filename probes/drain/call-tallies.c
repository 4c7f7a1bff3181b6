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

	if (!calls->tallies.size)
		return;
	definitions_ensure_thread(drain, pass->index);
	calls_drain_flush_paths(drain);
	calls->tallies.time = drain->now;
	drain_emit_block(drain, call_tallies, &calls->tallies, drain->threads[pass->index].tid,
			 MAX(calls->tallies_emitted_at, drain->started), pass->sampled,
			 pass->sampled ? 0 : calls->hook_ps);
}

/* Returns @tally's ticks since the last hook. For a function that blocks, no hook adds those. */
static uint64_t unattributed_ticks(const struct tally_pass *pass, const struct call_tally *tally)
{
	struct drain *drain = pass->drain;
	const struct arena_calls *shared = &drain->arena->calls;
	const struct arena_thread_calls *thread = &drain_slot_at(drain, pass->index)->calls;
	uintptr_t offset = (const char *)tally - (const char *)shared->chunks;

	/* These pair with the barriers in calls_add_time(). */
	cmm_smp_rmb();
	if (CMM_LOAD_SHARED(thread->current) != shared->chunks_address + offset)
		return 0;
	cmm_smp_rmb();

	uint64_t since = tick_converter_ns(drain->tick_converter, CMM_LOAD_SHARED(thread->since));

	return since < drain->now ? (uint64_t)((double)(drain->now - since) / pass->ns_per_tick)
				  : 0;
}

static void pack_tally(struct tally_pass *pass, const struct call_tally *shared,
		       struct emitted_tally *emitted)
{
	struct block *block = &pass->drain->calls.tallies;
	uint64_t calls = CMM_LOAD_SHARED(shared->calls) - emitted->calls;
	uint64_t time = CMM_LOAD_SHARED(shared->time);

	time += unattributed_ticks(pass, shared) - emitted->time;
	/* The drain adds unattributed time early, so it may be ahead of the thread for a while. */
	if ((int64_t)time < 0)
		time = 0;
	if (!calls && !time)
		return;
	emitted->calls += calls;
	emitted->time += time;

	struct call_tally tally = *shared;

	cmm_barrier();
	if (tally.ticked != pass->sampled || block->size + TALLY_SIZE_MAX > BLOCK_SIZE_MAX)
		flush(pass);
	pass->sampled = tally.ticked;
	calls_drain_define(pass->drain, tally.path % CALL_PATHS);
	calls_drain_define(pass->drain, tally.from % CALL_PATHS);
	if (!tally.ticked)
		time = tick_converter_duration_ns(pass->drain->tick_converter, time);

	uint8_t *start = block_end(block);
	uint8_t *end = block_put_number(start, tally.path % CALL_PATHS);

	end = block_put_number(end, tally.from % CALL_PATHS);
	block->size += block_put_number(block_put_number(end, calls), time) - start;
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

void call_tallies_emit(struct drain *drain, int index)
{
	uint32_t number = CMM_LOAD_SHARED(drain_slot_at(drain, index)->calls.first_chunk);
	uint64_t bytes_before = drain->bytes_in_epoch;
	uint64_t rate_ns = tick_converter_duration_ns(drain->tick_converter, RATE_TICKS);
	struct tally_pass pass = { drain, index, (double)MAX(rate_ns, 1) / RATE_TICKS, false };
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
