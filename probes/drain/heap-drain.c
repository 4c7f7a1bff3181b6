/* Packs a ring's allocations and frees into blocks, and emits the heap mode. */
#include <sys/param.h>

#include "probes/drain/drain-state.h"

#define ENTRY_WORDS (sizeof(struct heap_entry) / 8)

static void flush(struct drain *drain, int index)
{
	drain_emit_block(drain, heap_block, &drain->heap.block, drain->threads[index].tid,
			 CMM_LOAD_SHARED(drain->arena->heap.interval));
}

static uint64_t find_time(struct drain *drain, const struct drained_thread *thread, uint64_t ticks)
{
	if (ticks != HEAP_UNTIMED)
		return tick_converter_ns(drain->tick_converter, ticks);

	uint64_t unseen_until = MAX(thread->published_until, WATERMARK_MARGIN_NS);

	return MAX(thread->heap.time, unseen_until - WATERMARK_MARGIN_NS);
}

static void pack(struct drain *drain, int index, struct heap_entry *entry)
{
	struct drained_thread_heap *thread = &drain->threads[index].heap;
	struct drain_heap *heap = &drain->heap;

	entry->time = thread->time = find_time(drain, &drain->threads[index], entry->time);
	if (heap->block.size + 2 * HEAP_BLOCK_ENTRY_SIZE_MAX > BLOCK_SIZE_MAX)
		flush(drain, index);
	if (heap->block.size == 0) {
		heap->block.time = entry->time;
		heap->state = (struct heap_block_state){ .time = entry->time };
		heap->block_has_lock = false;
	}

	uint8_t *out = block_end(&heap->block);

	definitions_ensure_stack(drain, entry->stack);
	if (entry->flags & HEAP_UNDER_LOCK && !heap->block_has_lock) {
		definitions_ensure_lock(drain, &thread->lock);
		definitions_ensure_stack(drain, thread->site);
		out = heap_block_put_lock(out, &thread->lock, thread->site);
		heap->block_has_lock = true;
	}
	heap->block.size = heap_block_put(&heap->state, out, entry) - (uint8_t *)heap->block.words;
	live_heap_add(drain, drain->threads[index].tid, entry);
}

static size_t read_entries(struct drain *drain, int index, const uint64_t *words, size_t count)
{
	size_t taken = 0;

	for (; taken + ENTRY_WORDS <= count; taken += ENTRY_WORDS) {
		struct heap_entry entry;

		memcpy(&entry, &words[taken], sizeof entry);
		cmm_barrier(); /* Otherwise the compiler might read the ring again, not the copy. */
		entry.type -= SUBJECT_FIRST_TYPE(SUBJECT_HEAP);
		if (entry.type > HEAP_LOCK)
			break;
		if (entry.type == HEAP_LOCK) {
			drain->threads[index].heap.lock = entry.lock;
			drain->threads[index].heap.site = entry.stack;
			drain->heap.block_has_lock = false;
		} else {
			pack(drain, index, &entry);
		}
	}
	return taken;
}

static void end_thread(struct drain *drain, int index, bool exited)
{
	(void)exited;
	flush(drain, index);
	live_heap_flush(drain, drain->threads[index].tid);
}

/* In the drop-in, this must agree with backend_heap_mode(). */
static enum heap_mode current_mode(const struct drain *drain)
{
	enum heap_mode mode = CMM_LOAD_SHARED(drain->arena->heap.mode);

	if (drain->backend == BACKEND_RECORD || mode == HEAP_OFF)
		return mode;
	return heap_mode_select(lttng_ust_tracepoint_enabled(weft, heap_auto),
				lttng_ust_tracepoint_enabled(weft, heap_sample),
				lttng_ust_tracepoint_enabled(weft, heap_exact));
}

static void end_pass(struct drain *drain, bool last)
{
	const struct arena_heap *shared = &drain->arena->heap;
	struct drain_heap *heap = &drain->heap;
	enum heap_mode mode = current_mode(drain);
	bool sampling =
		mode == HEAP_SAMPLE || (mode == HEAP_AUTO && CMM_LOAD_SHARED(shared->sampling));
	uint64_t interval = sampling ? CMM_LOAD_SHARED(shared->interval) : 0;
	/* A pause in recording may be too short for the drain to see, but missed frees show it. */
	uint32_t missed_frees = CMM_LOAD_SHARED(shared->missed_frees);
	bool resumed = heap->was_on && (mode != heap->mode || missed_frees != heap->missed_frees);

	(void)last;
	live_heap_check(drain);
	if (!resumed && mode == heap->mode && interval == heap->interval &&
	    drain->epoch == heap->epoch)
		return;
	if (mode == HEAP_AUTO)
		drain_emit_mode(drain, heap_auto, interval, resumed);
	else if (mode == HEAP_SAMPLE)
		drain_emit_mode(drain, heap_sample, interval, resumed);
	else if (mode == HEAP_EXACT)
		drain_emit_mode(drain, heap_exact, interval, resumed);
	heap->was_on |= mode != HEAP_OFF;
	heap->missed_frees = missed_frees;
	heap->mode = mode;
	heap->interval = interval;
	heap->epoch = drain->epoch;
}

const struct drain_subject heap_drain = { .read_entries = read_entries,
					  .end_thread = end_thread,
					  .end_pass = end_pass,
					  .begin_epoch = live_heap_begin_epoch };
