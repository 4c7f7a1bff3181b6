#include "probes/drain/lock-filter.h"

#include <sys/param.h>

#include "probes/drain/drain-state.h"

void lock_filter_install(struct drain *drain, struct lock_filter filter)
{
	drain->filter = filter;
}

/* A block has the records of one thread. */
static void switch_thread(struct drain *drain, int32_t tid)
{
	if (tid != drain->filter_tid)
		lock_drain_emit_blocks(drain, drain->filter_tid);
	drain->filter_tid = tid;
}

void lock_filter_emit_record(struct drain *drain, int32_t tid, const struct record *record)
{
	switch_thread(drain, tid);
	lock_drain_write(drain, tid, record);
}

void lock_filter_define(struct drain *drain, const struct record *ids)
{
	definitions_ensure_record(drain, ids);
}

void lock_filter_emit_sums(struct drain *drain, const uint8_t *bytes, size_t size)
{
	struct block block = { .time = drain->now };

	for (uint32_t part = 0; size; part++) {
		size_t taken = MIN(size, BLOCK_SIZE_MAX);

		memcpy(block.words, bytes, block.size = taken);
		bytes += taken;
		size -= taken;
		drain_emit_block(drain, wait_sums, &block, 0, part, size == 0);
	}
}

static void flush(struct drain *drain, uint64_t time)
{
	drain->filter.flush(drain->filter.data, time);
	switch_thread(drain, 0);
}

void lock_filter_end_epoch(struct drain *drain)
{
	/* After a pause, the session has none of that epoch. */
	if (drain->filter.min_wait_ns && drain->epoch && !drain->paused && !drain->damaged)
		flush(drain, drain->filter_watermark);
}

void lock_filter_begin_checkpoint(struct drain *drain, uint64_t time)
{
	if (!drain->filter.min_wait_ns)
		return;
	drain_emit(drain, min_wait, time, 0, drain->filter.min_wait_ns);
	drain->filter.begin_checkpoint(drain->filter.data, time);
}

void lock_filter_list_wait(struct drain *drain, int32_t tid, const struct record *wait)
{
	if (drain->filter.min_wait_ns)
		drain->filter.list_wait(drain->filter.data, tid, wait);
}

uint64_t lock_filter_end_pass(struct drain *drain, uint64_t watermark, bool last)
{
	if (!drain->filter.min_wait_ns)
		return watermark;
	drain->filter_watermark = watermark;
	if (last)
		flush(drain, tick_converter_now(drain->tick_converter));
	watermark = drain->filter.advance(drain->filter.data, watermark);
	switch_thread(drain, 0);
	return watermark;
}
