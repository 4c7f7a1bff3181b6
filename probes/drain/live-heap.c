#include <sys/param.h>

#include "probes/drain/drain-state.h"

/* Summaries that nobody has asked for take at most one in this many bytes of the trace. */
#define SUMMARY_PARTS 16

#define SIZE_CLASSES 64

/* When a table would grow beyond this, all blocks are forgotten. A drop-in's is in the program. */
#define COLLECTOR_TABLE_SIZE_MAX (1 << 30)
#define DROPIN_TABLE_SIZE_MAX (32 << 20)

/*
 * The latest entry for an address. Rings are drained one after another, so a free can come before
 * the allocation that another thread made. It is therefore kept until the watermark has passed it.
 */
struct known_block {
	uint64_t address;
	uint64_t time;
	uint64_t size : 61;
	uint64_t sampled : 1;
	uint64_t is_live : 1;
	uint64_t was_live : 1; /* The other members describe the block that was freed. */
	uint32_t stack;
	uint32_t epoch; /* Its allocation was emitted in this epoch. */
};

static bool is_block_needed(const void *entry, void *drain)
{
	const struct known_block *block = entry;

	return block->is_live || block->time >= ((const struct drain *)drain)->watermark;
}

static bool has_blocks(const void *entry, void *unused)
{
	(void)unused;
	return ((const struct heap_live *)entry)->count >= 0.5;
}

static uint64_t known_since(const struct drain *drain)
{
	return drain->live_heap.cleared_at ?: drain->started;
}

static uint64_t age_at(const struct drain *drain, uint64_t time)
{
	return time - MIN(time, known_since(drain));
}

/* A drop-in's sessions come and go. The collector goes on while its relay is out of reach. */
static bool is_following(const struct drain *drain)
{
	return drain->live_heap.budget &&
	       (drain->backend == BACKEND_RECORD || lttng_ust_tracepoint_enabled(weft, heap_live));
}

static size_t table_size_max(const struct drain *drain)
{
	return drain->backend == BACKEND_RECORD ? COLLECTOR_TABLE_SIZE_MAX : DROPIN_TABLE_SIZE_MAX;
}

void drain_summarize_heap(struct drain *drain, uint64_t bytes)
{
	drain->live_heap.budget = bytes;
}

void live_heap_clear(struct drain *drain)
{
	mapped_table_clear(&drain->live_heap.blocks);
	mapped_table_clear(&drain->live_heap.stacks);
	drain->live_heap.cleared_at = drain->now;
	drain->live_heap.next_summary = 0;
}

void live_heap_check(struct drain *drain)
{
	uint32_t missed_frees = CMM_LOAD_SHARED(drain->arena->heap.missed_frees);

	if (!is_following(drain) || missed_frees != drain->live_heap.missed_frees)
		live_heap_clear(drain);
	drain->live_heap.missed_frees = missed_frees;
}

void live_heap_flush(struct drain *drain, int32_t tid)
{
	drain_emit_block(drain, heap_released, &drain->live_heap.released, tid,
			 CMM_LOAD_SHARED(drain->arena->heap.interval));
}

static void add_release(struct drain *drain, int32_t tid, const struct known_block *block,
			uint64_t time)
{
	struct block *released = &drain->live_heap.released;

	if (block->epoch == drain->epoch || !lttng_ust_tracepoint_enabled(weft, heap_released))
		return;
	if (released->size + HEAP_RELEASE_SIZE_MAX > BLOCK_SIZE_MAX)
		live_heap_flush(drain, tid);
	if (!released->size)
		released->time = time;
	definitions_ensure_stack(drain, block->stack);

	struct heap_release release = { .elapsed = time - MIN(time, released->time),
					.size = block->size,
					.stack = block->stack,
					.epochs_ago = drain->epoch - block->epoch,
					.sampled = block->sampled,
					.undone = block->is_live };

	released->size =
		heap_release_put(block_end(released), &release) - (uint8_t *)released->words;
}

/* Returns false if there is no memory for the stack's sums. */
static bool set_live(struct drain *drain, int32_t tid, struct known_block *block, bool is_live,
		     uint64_t time)
{
	struct heap_live *sums =
		mapped_table_get(&drain->live_heap.stacks, sizeof *sums, table_size_max(drain),
				 block->stack, has_blocks, NULL);
	uint64_t interval = block->sampled ? CMM_LOAD_SHARED(drain->arena->heap.interval) : 0;
	double weight = heap_sample_weight(block->size, interval);
	double count = is_live ? weight : -weight;
	double size = (double)block->size;

	block->is_live = is_live;
	add_release(drain, tid, block, time);
	if (!sums)
		return false;
	heap_history_change(&sums->history, age_at(drain, time), sums->bytes,
			    sums->bytes + count * size);
	sums->count += count;
	sums->count_variance += count * (weight - 1);
	sums->bytes += count * size;
	sums->bytes_variance += count * (weight - 1) * size * size;
	return true;
}

static bool apply_entry(struct drain *drain, int32_t tid, struct known_block *block,
			const struct heap_entry *entry)
{
	if (entry->time < block->time)
		return true;
	block->time = entry->time;
	if (entry->type == HEAP_RESTORE)
		return !block->was_live || block->is_live ||
		       set_live(drain, tid, block, true, entry->time);
	/* If an allocation finds a block there, that block's free is still in another ring. */
	block->was_live = block->is_live;
	if (block->is_live && !set_live(drain, tid, block, false, entry->time))
		return false;
	if (entry->type != HEAP_ALLOCATION)
		return true;
	block->size = entry->size;
	block->sampled = !!(entry->flags & HEAP_SAMPLED);
	block->stack = MAX(entry->stack, STACK_ID_LOST);
	block->epoch = drain->epoch;
	return set_live(drain, tid, block, true, entry->time);
}

void live_heap_add(struct drain *drain, int32_t tid, const struct heap_entry *entry)
{
	if (!is_following(drain) || !entry->address)
		return;

	struct known_block *block =
		mapped_table_get(&drain->live_heap.blocks, sizeof *block, table_size_max(drain),
				 entry->address, is_block_needed, drain);

	if (!block || !apply_entry(drain, tid, block, entry))
		live_heap_clear(drain);
}

/* Returns about how many bytes it takes to list the stack and to define it. */
static uint64_t listing_size(const struct drain *drain, const struct heap_live *sums)
{
	uint64_t size = EVENT_SIZE_TYPICAL +
			(sums->bytes >= HEAP_HISTORY_BYTES_MIN ? 2 * HEAP_HISTORY_STEPS : 0);
	size_t depth;

	if (!arena_reader_stack(drain->reader, sums->stack, &depth))
		return size;
	return size + arena_stack_words(depth) * 8;
}

static unsigned size_class(const struct heap_live *sums)
{
	return 63 - __builtin_clzll(heap_live_round(sums->bytes) | 1);
}

/* Gives out the budget to the classes of stacks, beginning with those that have the most bytes. */
static void divide_budget(const struct drain *drain, uint64_t *shares)
{
	uint64_t left = drain->live_heap.budget;
	const struct heap_live *sums;

	for (size_t index = 0; (sums = mapped_table_next(drain->live_heap.stacks, &index));) {
		if (has_blocks(sums, NULL))
			shares[size_class(sums)] += listing_size(drain, sums);
	}
	for (unsigned class = SIZE_CLASSES; class -- > 0;) {
		shares[class] = MIN(shares[class], left);
		left -= shares[class];
	}
}

/* Whether a free may be among the records that the process has dropped. */
static bool is_doubtful(const struct drain *drain)
{
	return drain->lost[LOSS_RING_FULL] || drain->lost[LOSS_SIGNAL_HANDLER] ||
	       drain->lost[LOSS_THREAD_TABLE] || drain->lost[LOSS_DURING_EXEC];
}

static void emit_part(struct drain *drain, uint32_t part, bool last)
{
	struct drain_live_heap *heap = &drain->live_heap;

	heap->summary.time = drain->now;
	drain_emit_block(drain, heap_live, &heap->summary, 0, known_since(drain),
			 heap->cleared_at || drain->joined, is_doubtful(drain), part, last);
}

static void add_to_summary(struct drain *drain, const struct heap_live *sums, uint32_t *part)
{
	struct block *summary = &drain->live_heap.summary;

	if (summary->size + HEAP_LIVE_SIZE_MAX > BLOCK_SIZE_MAX)
		emit_part(drain, (*part)++, false);
	definitions_ensure_stack(drain, sums->stack);
	summary->size = heap_live_put(block_end(summary), sums) - (uint8_t *)summary->words;
}

/* The last entry has the sum of the stacks for which the budget had no room. */
static void emit_summary(struct drain *drain)
{
	struct heap_live rest = { .stack = STACK_ID_LOST };
	uint64_t shares[SIZE_CLASSES] = { 0 };
	const struct heap_live *sums;
	uint32_t part = 0;

	divide_budget(drain, shares);
	for (size_t index = 0; (sums = mapped_table_next(drain->live_heap.stacks, &index));) {
		uint64_t *share = &shares[size_class(sums)];

		if (!has_blocks(sums, NULL))
			continue;
		if (*share && sums->stack != STACK_ID_LOST) {
			uint64_t size = listing_size(drain, sums);
			struct heap_live listed = *sums;

			*share -= MIN(*share, size);
			heap_history_extend(&listed.history, age_at(drain, drain->now),
					    sums->bytes);
			add_to_summary(drain, &listed, &part);
			continue;
		}
		rest.count += sums->count;
		rest.count_variance += sums->count_variance;
		rest.bytes += sums->bytes;
		rest.bytes_variance += sums->bytes_variance;
	}
	add_to_summary(drain, &rest, &part);
	emit_part(drain, part, true);
}

void live_heap_begin_epoch(struct drain *drain)
{
	struct drain_live_heap *heap = &drain->live_heap;
	uint64_t before = drain->bytes_emitted;

	live_heap_check(drain);
	if (!is_following(drain) || drain->epoch == 1 ||
	    !lttng_ust_tracepoint_enabled(weft, heap_live) ||
	    CMM_LOAD_SHARED(drain->arena->heap.mode) == HEAP_OFF ||
	    (!drain->epoch_requested && before < heap->next_summary))
		return;
	emit_summary(drain);
	heap->next_summary = before + SUMMARY_PARTS * (drain->bytes_emitted - before);
}
