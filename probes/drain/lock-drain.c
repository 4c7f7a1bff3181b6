/*
 * Turns a ring's lock records into events. A wait gets an event of its own. Hand-offs, and waits
 * that come in bursts, are too frequent for that and are packed into blocks.
 */
#include <sys/param.h>

#include "probes/drain/drain-state.h"
#include "probes/drain/ring-reader.h"

#define TALLY_INTERVAL_NS (250 * NS_PER_MS)

static void pack(struct drain *drain, int32_t tid, const struct record *record)
{
	struct block *block = &drain->lock_block;

	if (block->size + BLOCK_ENTRY_SIZE_MAX > BLOCK_SIZE_MAX)
		drain_emit_block(drain, lock_block, block, tid);
	if (block->size == 0) {
		block->time = record->time;
		drain->lock_block_state = (struct block_state){ .time = record->time };
	}
	block->size +=
		block_put(&drain->lock_block_state, block_end(block), record) - block_end(block);
}

static void emit_record(struct drain *drain, int32_t tid, struct record *record)
{
	definitions_ensure_record(drain, record);
	if (record->flags & RECORD_EMITTED) {
		drain->unnumbered++;
		return;
	}
	if (record->type == RECORD_WAIT_END)
		drain_check_long_wait(drain, &record->lock, record->since, record->time);
	if (record->since)
		record->since =
			tick_converter_ns(drain->tick_converter, MIN(record->since, record->time));
	record->time = tick_converter_ns(drain->tick_converter, record->time);

	if (record->type == RECORD_STALL)
		drain_emit(drain, stall, record->time, tid, record->since);
	else if (record->type >= RECORD_HANDOFF || record->flags & RECORD_IN_BURST)
		pack(drain, tid, record);
	else if (record->type == RECORD_WAIT)
		drain_emit(drain, lock_wait, record->time, tid, record);
	else
		drain_emit(drain, lock_wait_end, record->time, tid, record);
}

static size_t read_thread_name(struct drain *drain, const uint64_t *words, size_t count)
{
	struct name_entry name_entry;

	if (count * 8 < sizeof name_entry)
		return 0;
	memcpy(&name_entry, words, sizeof name_entry);
	cmm_barrier(); /* As in ring_reader_copy(). */
	name_entry.name[sizeof name_entry.name - 1] = '\0';
	drain_emit(drain, thread, drain->now, name_entry.tid, name_entry.name);
	return sizeof name_entry / 8;
}

static size_t read_entries(struct drain *drain, int index, const uint64_t *words, size_t count)
{
	if ((uint8_t)CMM_LOAD_SHARED(*words) == RECORD_THREAD_NAME)
		return read_thread_name(drain, words, count);

	struct record record;
	size_t taken = ring_reader_copy(words, count, &record);

	if (taken)
		emit_record(drain, drain->threads[index].tid, &record);
	return taken;
}

static void end_thread(struct drain *drain, int index, bool exited)
{
	drain_emit_block(drain, lock_block, &drain->lock_block, drain->threads[index].tid);
	if (exited)
		checkpoint_emit_thread_end(drain, index);
}

static void end_pass(struct drain *drain, bool last)
{
	if (last || drain->now >= drain->tallies_emitted_at + TALLY_INTERVAL_NS)
		lock_tallies_emit(drain);
}

const struct drain_subject lock_drain = { read_entries, end_thread, end_pass, NULL };
