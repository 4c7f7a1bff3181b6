/*
 * Emits a ring's lock records, and the lock tallies and orders. A wait gets an event of its own.
 * Hand-offs, and waits that come in bursts, are too frequent for that and are packed into blocks.
 */
#include <sys/param.h>

#include "probes/drain/drain-state.h"
#include "probes/drain/ring-reader.h"
#include "weft/min-wait.h"

#define TALLY_INTERVAL_NS (250 * NS_PER_MS)

void lock_drain_emit_blocks(struct drain *drain, int32_t tid)
{
	drain_emit_block(drain, lock_block, &drain->lock_block.block, tid);
	drain_emit_block(drain, sync_block, &drain->sync_block.block, tid);
}

/* Returns the size of the entry. */
static size_t pack(struct drain *drain, int32_t tid, const struct record *record)
{
	struct record_block *packed =
		record_is_sync(record) ? &drain->sync_block : &drain->lock_block;
	struct block *block = &packed->block;

	if (block->size + BLOCK_ENTRY_SIZE_MAX > BLOCK_SIZE_MAX)
		lock_drain_emit_blocks(drain, tid);
	if (block->size == 0) {
		block->time = record->time;
		packed->state = (struct block_state){ .time = record->time };
	}

	size_t size = block_put(&packed->state, block_end(block), record) - block_end(block);

	block->size += size;
	return size;
}

/* Counts the bytes that --min-wait would save. The end of a wait stands for its beginning too. */
static void count_if_short(struct drain *drain, const struct record *record, size_t size)
{
	if (drain->filter.min_wait_ns || !lock_can_be_summed(&record->lock) ||
	    (record->since && record->time - record->since >= MIN_WAIT_SUGGESTED_US * NS_PER_US))
		return;
	if (record->type == RECORD_WAIT_END)
		drain->growth.short_waits += 2 * size;
	else if (record->type == RECORD_HANDOFF || record->type == RECORD_LATE_HANDOFF)
		drain->growth.short_waits += size;
}

void lock_drain_write(struct drain *drain, int32_t tid, const struct record *record)
{
	size_t size = EVENT_SIZE_TYPICAL;

	definitions_ensure_record(drain, record);
	if (record->type == RECORD_STALL)
		drain_emit(drain, stall, record->time, tid, record->since);
	else if (record->type >= RECORD_HANDOFF || record->flags & RECORD_IN_BURST)
		size = pack(drain, tid, record);
	else if (record->type == RECORD_WAIT)
		drain_emit_record(drain, wait, record->time, tid, record);
	else
		drain_emit_record(drain, wait_end, record->time, tid, record);
	count_if_short(drain, record, size);
}

void lock_drain_emit_converted(struct drain *drain, int32_t tid, const struct record *record)
{
	if (drain->filter.min_wait_ns)
		drain->filter.add(drain->filter.data, tid, record);
	else
		lock_drain_write(drain, tid, record);
}

void lock_drain_emit(struct drain *drain, int32_t tid, struct record *record)
{
	if (record->flags & RECORD_EMITTED) {
		definitions_ensure_record(drain, record);
		drain->unnumbered++;
		return;
	}
	if (record->type == RECORD_WAIT_END)
		drain_check_long_wait(drain, &record->lock, record->since, record->time);

	uint64_t time = tick_converter_ns(drain->tick_converter, record->time);

	if (record->since && record_is_retake(record))
		record->since = time > record->since ? time - record->since : 1;
	else if (record->since)
		record->since =
			tick_converter_ns(drain->tick_converter, MIN(record->since, record->time));
	record->time = time;
	lock_drain_emit_converted(drain, tid, record);
}

static size_t read_thread_name(struct drain *drain, const uint64_t *words, size_t count)
{
	struct name_entry name_entry;

	if (count * 8 < sizeof name_entry)
		return 0;
	memcpy(&name_entry, words, sizeof name_entry);
	cmm_barrier(); /* As in ring_reader_copy(). */
	name_entry.name[sizeof name_entry.name - 1] = '\0';
	threads_drain_rename(drain, name_entry.tid, name_entry.name);
	return sizeof name_entry / 8;
}

static size_t read_file_name(struct drain *drain, const uint64_t *words, size_t count)
{
	struct file_name_entry entry;

	if (count * 8 < sizeof entry)
		return 0;
	memcpy(&entry, words, sizeof entry);
	cmm_barrier(); /* As in ring_reader_copy(). */
	entry.path[sizeof entry.path - 1] = '\0';
	drain_emit(drain, file_lock, drain->now, 0, &entry);
	return sizeof entry / 8;
}

static size_t read_entries(struct drain *drain, int index, const uint64_t *words, size_t count)
{
	if ((uint8_t)CMM_LOAD_SHARED(*words) == RECORD_THREAD_NAME)
		return read_thread_name(drain, words, count);
	if ((uint8_t)CMM_LOAD_SHARED(*words) == RECORD_FILE_NAME)
		return read_file_name(drain, words, count);

	struct record record;
	size_t taken = ring_reader_copy(words, count, &record);

	if (taken)
		futex_drain_add(drain, index, &record);
	return taken;
}

static bool has_grown(const struct tally_sum *sum)
{
	return uatomic_read(&sum->total) != sum->taken;
}

static uint64_t consume_growth(struct tally_sum *sum)
{
	uint64_t before = sum->taken;

	sum->taken = uatomic_read(&sum->total);
	return sum->taken - before;
}

static void emit_tally(struct drain *drain, struct arena_tally *tally)
{
	struct tally_delta *delta = &drain->tally;

	if (!has_grown(&tally->acquisitions) && !uatomic_read(&tally->failed_tries) &&
	    !has_grown(&tally->held_ticks))
		return;
	delta->lock = tally->lock;
	delta->site = tally->site;
	delta->failed_tries = uatomic_xchg(&tally->failed_tries, 0);
	delta->acquisitions = consume_growth(&tally->acquisitions);
	delta->held_ns = tick_converter_duration_ns(drain->tick_converter,
						    consume_growth(&tally->held_ticks));
	delta->longest_ns = tick_converter_duration_ns(drain->tick_converter,
						       uatomic_xchg(&tally->longest_ticks, 0));
	delta->buckets = 0;
	for (size_t i = 0; i < TALLY_BUCKETS; i++) {
		if (!uatomic_read(&tally->holds[i]))
			continue;
		delta->durations[delta->buckets] =
			tick_converter_duration_ns(drain->tick_converter, tally_bucket_middle(i));
		delta->counts[delta->buckets++] = uatomic_xchg(&tally->holds[i], 0);
	}
	definitions_ensure_lock(drain, &delta->lock);
	definitions_ensure_stack(drain, delta->site);
	drain_emit(drain, lock_tally, drain->now, 0, delta);
}

static void emit_order(struct drain *drain, struct arena_order *shared)
{
	uint32_t gate_modules[ORDER_GATES];

	if (!uatomic_read(&shared->used) || !uatomic_xchg(&shared->used, 0))
		return;

	struct arena_order order = *shared;

	cmm_barrier();
	for (size_t i = 0; i < ORDER_GATES; i++)
		gate_modules[i] =
			order.gates[i] ? definitions_find_module(drain, order.gates[i]) : 0;
	definitions_ensure_lock(drain, &order.held);
	definitions_ensure_lock(drain, &order.taken);
	definitions_ensure_stack(drain, order.held_site);
	definitions_ensure_stack(drain, order.stack);
	drain_emit(drain, lock_order, drain->now, order.tid, &order, gate_modules);
}

/* Emits the lock mode once in each epoch. A session may have enabled only one mode's event. */
static void emit_mode(struct drain *drain)
{
	uint32_t mode = drain->epoch * 2 + !!CMM_LOAD_SHARED(drain->arena->all_locks);

	if (drain->lock_mode_emitted == mode)
		return;
	drain->lock_mode_emitted = mode;
	if (CMM_LOAD_SHARED(drain->arena->locks_off) ||
	    !lttng_ust_tracepoint_enabled(weft, lock_wait))
		drain_emit_mode(drain, locks_off);
	else if (mode % 2 && lttng_ust_tracepoint_enabled(weft, locks_all))
		drain_emit_mode(drain, locks_all);
	else if (lttng_ust_tracepoint_enabled(weft, locks_contended))
		drain_emit_mode(drain, locks_contended);
}

/* Each event has only the growth since the last, so any piece of a trace can be added up. */
static void emit_tallies(struct drain *drain)
{
	struct arena *arena = drain->arena;
	uint32_t tallies = CMM_LOAD_SHARED(arena->tallies_used);
	uint32_t orders = CMM_LOAD_SHARED(arena->orders_used);
	uint64_t bytes_before = drain->bytes_in_epoch;

	drain->tallies_emitted_at = drain->now;
	emit_mode(drain);
	for (uint32_t i = 0; i < MIN(tallies, ARENA_TALLIES); i++) {
		struct arena_tally *tally =
			arena_reader_entry(drain->reader, TABLE_TALLIES, tallies, i);
		bool ready = tally && CMM_LOAD_SHARED(tally->ready);

		/* These pair with the barriers in the runtime's add() functions. */
		cmm_smp_rmb();
		if (ready)
			emit_tally(drain, tally);
	}
	for (uint32_t i = 0; i < MIN(orders, ARENA_ORDERS); i++) {
		struct arena_order *order =
			arena_reader_entry(drain->reader, TABLE_ORDERS, orders, i);
		bool ready = order && CMM_LOAD_SHARED(order->ready);

		cmm_smp_rmb();
		if (ready)
			emit_order(drain, order);
	}
	drain->growth.lock_tallies += drain->bytes_in_epoch - bytes_before;
	/* Tallies do not count towards ending the epoch, which would only repeat definitions. */
	drain->bytes_in_epoch = bytes_before;
}

static void end_thread(struct drain *drain, int index, bool exited)
{
	futex_drain_end_thread(drain, index);
	lock_drain_emit_blocks(drain, drain->threads[index].tid);
	if (exited)
		checkpoint_emit_thread_end(drain, index);
}

static void end_pass(struct drain *drain, bool last)
{
	if (last || drain->now >= drain->tallies_emitted_at + TALLY_INTERVAL_NS)
		emit_tallies(drain);
}

const struct drain_subject lock_drain = { read_entries, end_thread, end_pass, NULL };
