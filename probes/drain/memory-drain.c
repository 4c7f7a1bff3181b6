#include "probes/drain/memory-drain.h"

#include <sys/param.h>

#include "probes/drain/drain-state.h"

/* A size is emitted again once it has changed by one part in this many. */
#define CHANGE_RATIO 256

static void flush(struct drain *drain, int32_t tid)
{
	drain_emit_block(drain, mapping_block, &drain->memory.mappings, tid);
}

static void add_call(struct drain *drain, int32_t tid, const struct mapping_entry *call)
{
	struct drain_memory *memory = &drain->memory;
	struct block *block = &memory->mappings;

	if (block->size + MAPPING_ENTRY_SIZE_MAX > BLOCK_SIZE_MAX)
		flush(drain, tid);
	if (block->size == 0)
		block->time = memory->mapping_time = call->time;
	definitions_ensure_stack(drain, call->stack);
	block->size = mapping_block_put(&memory->mapping_time, block_end(block), call) -
		      (uint8_t *)block->words;
}

static size_t read_mapping(struct drain *drain, int index, const uint64_t *words, size_t count)
{
	struct mapping_entry entry;

	if (count * 8 < sizeof entry)
		return 0;
	memcpy(&entry, words, sizeof entry);
	cmm_barrier(); /* Otherwise the compiler might read the ring again, not the copy. */
	entry.time = tick_converter_ns(drain->tick_converter, entry.time);
	entry.began = MIN(tick_converter_ns(drain->tick_converter, entry.began), entry.time);
	add_call(drain, drain->threads[index].tid, &entry);
	if (drain->memory.on_call)
		drain->memory.on_call(&entry, drain->memory.on_call_data);
	return sizeof entry / 8;
}

void memory_drain_watch_calls(struct drain *drain, mapping_watcher *on_call, void *data)
{
	drain->memory.on_call = on_call;
	drain->memory.on_call_data = data;
}

uint64_t memory_drain_watermark(const struct drain *drain)
{
	return drain->watermark;
}

void memory_drain_repeat(struct drain *drain, const struct mapping_entry *call)
{
	if (call)
		add_call(drain, 0, call);
	else
		flush(drain, 0);
}

static size_t read_pages(struct drain *drain, int index, const uint64_t *words, size_t count)
{
	struct block *block = &drain->memory.pages;
	struct pages_entry entry;

	if (count * 8 < sizeof entry)
		return 0;
	memcpy(&entry, words, sizeof entry);
	cmm_barrier();

	size_t taken = howmany(sizeof entry + entry.size, 8);

	if (entry.size > BLOCK_SIZE_MAX || taken > count)
		return 0;
	memcpy(block->words, words + sizeof entry / 8, entry.size);
	block->size = entry.size;
	block->time = tick_converter_ns(drain->tick_converter, entry.time);
	drain_emit_block(drain, page_block, block, drain->threads[index].tid, entry.number,
			 entry.is_last);
	return taken;
}

static size_t read_entries(struct drain *drain, int index, const uint64_t *words, size_t count)
{
	switch ((uint8_t)CMM_LOAD_SHARED(*words)) {
	case MEMORY_MAPPING:
		return read_mapping(drain, index, words, count);
	case MEMORY_PAGES:
		return read_pages(drain, index, words, count);
	default:
		return 0;
	}
}

static void end_thread(struct drain *drain, int index, bool exited)
{
	(void)exited;
	flush(drain, drain->threads[index].tid);
}

bool memory_drain_is_on(const struct drain *drain)
{
	const struct arena *arena = drain->arena;

	return drain->epoch && !drain->damaged &&
	       (CMM_LOAD_SHARED(arena->memory.is_on) || CMM_LOAD_SHARED(arena->is_outside));
}

static enum memory_origin origin_of(const struct arena *arena)
{
	if (CMM_LOAD_SHARED(arena->is_attached) || CMM_LOAD_SHARED(arena->is_outside))
		return MEMORY_FROM_ATTACH;
	return CMM_LOAD_SHARED(arena->memory.is_forked) ? MEMORY_FROM_FORK : MEMORY_FROM_EXEC;
}

static void emit_last_size(struct drain *drain, bool last)
{
	const struct arena_memory *shared = &drain->arena->memory;
	uint64_t time = CMM_LOAD_SHARED(shared->last_time);

	/* Until the image has ended, the size may be from before an exec that then fails. */
	if (!last || !time || time == drain->memory.last_time)
		return;
	/* Pairs with the barrier in read_last_size(). */
	cmm_smp_rmb();

	struct resident_size size = shared->last_size;

	drain->memory.last_time = time;
	/* If the process could not read its size, the collector's last reading stands in. */
	if (size.total)
		drain_emit(drain, resident_size, tick_converter_ns(drain->tick_converter, time), 0,
			   &size, true);
	else if (drain->memory.size.total)
		drain_emit(drain, resident_size, drain->now, 0, &drain->memory.size, true);
}

static void begin_epoch(struct drain *drain)
{
	if (!memory_drain_is_on(drain))
		return;
	drain_emit(drain, memory_on, drain->now, 0, origin_of(drain->arena));
	/* A snapshot may begin with this epoch, so the last size is emitted again. */
	drain->memory.last_time = 0;
}

static bool has_changed(uint64_t size, uint64_t before)
{
	return MAX(size, before) - MIN(size, before) > before / CHANGE_RATIO;
}

void memory_drain_add_size(struct drain *drain, const struct resident_size *size)
{
	struct drain_memory *memory = &drain->memory;

	if (memory->size_epoch == drain->epoch && !has_changed(size->total, memory->size.total) &&
	    !has_changed(size->peak, memory->size.peak))
		return;
	memory->size = *size;
	memory->size_epoch = drain->epoch;
	drain_emit(drain, resident_size, clock_monotonic_ns(), 0, size, false);
}

void memory_drain_add_pages(struct block *block, uint32_t number, bool is_last, void *data)
{
	struct drain *drain = data;

	block->time = clock_monotonic_ns();
	drain_emit_block(drain, page_block, block, 0, number, is_last);
}

bool memory_drain_is_before_cut(const struct drain *drain)
{
	return drain->epoch_requested;
}

const struct drain_subject memory_drain = { .read_entries = read_entries,
					    .end_thread = end_thread,
					    .end_pass = emit_last_size,
					    .begin_epoch = begin_epoch };
