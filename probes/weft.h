/*
 * The weft provider. docs/formats.md describes its events. Old traces must stay readable, so a
 * field is never changed or removed. The bare names in these macros are part of the trace format.
 */
#include "probes/provider.h"

#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER weft
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "probes/weft.h"

#if !defined(PROBES_WEFT_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define PROBES_WEFT_H

#include <lttng/tracepoint.h>
#include <stdbool.h>

#include "probes/origin.h"
#include "probes/tally-delta.h"
#include "weft/arena.h"

/* clang-format off */
#undef ORIGIN_FIELDS
#define ORIGIN_FIELDS \
	lttng_ust_field_integer(uint64_t, time, origin->time) \
	lttng_ust_field_integer(int32_t, pid, origin->pid) \
	lttng_ust_field_integer(int32_t, tid, origin->tid) \
	lttng_ust_field_integer_hex(uint64_t, image, origin->image) \
	lttng_ust_field_integer(uint32_t, sequence, origin->sequence)

#undef LOCK_FIELDS
#define LOCK_FIELDS(name, identity) \
	lttng_ust_field_integer_hex(uint64_t, name, (identity)->address) \
	lttng_ust_field_enum(weft, lock_kind, uint8_t, name##_kind, (identity)->kind) \
	lttng_ust_field_integer_hex(uint8_t, name##_flags, (identity)->flags) \
	lttng_ust_field_integer(uint32_t, name##_module, (identity)->module) \
	lttng_ust_field_integer(uint32_t, name##_birth, (identity)->init_site) \
	lttng_ust_field_integer(uint32_t, name##_life, (identity)->generation)

#undef PACKED_FIELDS
#define PACKED_FIELDS \
	lttng_ust_field_integer(uint32_t, size, size) \
	lttng_ust_field_sequence_hex(uint64_t, words, words, uint32_t, (size + 7) / 8)

#undef WAIT_FIELDS
#define WAIT_FIELDS \
	LOCK_FIELDS(lock, &record->lock) \
	lttng_ust_field_integer(uint32_t, stack, record->stack) \
	lttng_ust_field_integer(int32_t, holder, record->holder) \
	lttng_ust_field_integer(uint32_t, holder_site, record->site)

LTTNG_UST_TRACEPOINT_ENUM(weft, way_in, LTTNG_UST_TP_ENUM_VALUES(
	lttng_ust_field_enum_value("record", BACKEND_RECORD)
	lttng_ust_field_enum_value("drop-in", BACKEND_DROPIN)))

LTTNG_UST_TRACEPOINT_ENUM(weft, lock_kind, LTTNG_UST_TP_ENUM_VALUES(
	lttng_ust_field_enum_value("mutex", LOCK_MUTEX)
	lttng_ust_field_enum_value("rwlock", LOCK_RWLOCK)
	lttng_ust_field_enum_value("spinlock", LOCK_SPINLOCK)
	lttng_ust_field_enum_value("semaphore", LOCK_SEMAPHORE)
	lttng_ust_field_enum_value("condition", LOCK_CONDITION)
	lttng_ust_field_enum_value("barrier", LOCK_BARRIER)
	lttng_ust_field_enum_value("join", LOCK_JOIN)))

LTTNG_UST_TRACEPOINT_ENUM(weft, loss_cause, LTTNG_UST_TP_ENUM_VALUES(
	lttng_ust_field_enum_value("ring full", LOSS_RING_FULL)
	lttng_ust_field_enum_value("signal handler", LOSS_SIGNAL_HANDLER)
	lttng_ust_field_enum_value("thread table", LOSS_THREAD_TABLE)
	lttng_ust_field_enum_value("stack table", LOSS_STACK_TABLE)
	lttng_ust_field_enum_value("module table", LOSS_MODULE_TABLE)
	lttng_ust_field_enum_value("launch table", LOSS_LAUNCH_TABLE)
	lttng_ust_field_enum_value("during exec", LOSS_DURING_EXEC)
	lttng_ust_field_enum_value("arena damaged", LOSS_ARENA_DAMAGED)
	lttng_ust_field_enum_value("tally table", LOSS_TALLY_TABLE)
	lttng_ust_field_enum_value("order table", LOSS_ORDER_TABLE)
	lttng_ust_field_enum_value("sample table", LOSS_SAMPLE_TABLE)
	lttng_ust_field_enum_value("call table", LOSS_CALL_TABLE)
	lttng_ust_field_enum_value("cpu sample", LOSS_CPU_SAMPLE)
	lttng_ust_field_enum_value("process missed", LOSS_PROCESS_MISSED)))

LTTNG_UST_TRACEPOINT_ENUM(weft, launch_kind, LTTNG_UST_TP_ENUM_VALUES(
	lttng_ust_field_enum_value("exec", LAUNCH_EXEC)
	lttng_ust_field_enum_value("exec failed", LAUNCH_EXEC_FAILED)
	lttng_ust_field_enum_value("spawn", LAUNCH_SPAWN)
	lttng_ust_field_enum_value("untraced fork", LAUNCH_UNTRACED_FORK)
	lttng_ust_field_enum_value("shell", LAUNCH_SHELL)
	lttng_ust_field_enum_value("fork", LAUNCH_FORK)))

LTTNG_UST_TRACEPOINT_ENUM(weft, end_reason, LTTNG_UST_TP_ENUM_VALUES(
	lttng_ust_field_enum_value("exited", END_EXITED)
	lttng_ust_field_enum_value("executed", END_EXECUTED)
	lttng_ust_field_enum_value("detached", END_DETACHED)))

LTTNG_UST_TRACEPOINT_EVENT(weft, epoch,
	LTTNG_UST_TP_ARGS(const struct origin *, origin, uint32_t, number, bool, resumed,
		bool, renewed),
	LTTNG_UST_TP_FIELDS(
		ORIGIN_FIELDS
		lttng_ust_field_integer(uint32_t, format, FORMAT_VERSION)
		lttng_ust_field_integer(uint32_t, number, number)
		lttng_ust_field_integer(uint8_t, resumed, resumed)
		lttng_ust_field_integer(uint8_t, renewed, renewed)))

LTTNG_UST_TRACEPOINT_EVENT(weft, watermark,
	LTTNG_UST_TP_ARGS(const struct origin *, origin, uint32_t, threads, uint64_t, unnumbered),
	LTTNG_UST_TP_FIELDS(
		ORIGIN_FIELDS
		lttng_ust_field_integer(uint32_t, threads, threads)
		lttng_ust_field_integer(uint64_t, unnumbered, unnumbered)))

LTTNG_UST_TRACEPOINT_EVENT(weft, process,
	LTTNG_UST_TP_ARGS(const struct origin *, origin, const struct image_identity *, identity,
		uint64_t, started, uint32_t, executable, enum backend, way, bool, joined),
	LTTNG_UST_TP_FIELDS(
		ORIGIN_FIELDS
		lttng_ust_field_integer(int32_t, parent, identity->parent)
		lttng_ust_field_integer(uint64_t, started, started)
		lttng_ust_field_enum(weft, way_in, uint8_t, way, way)
		lttng_ust_field_integer(uint32_t, executable, executable)
		lttng_ust_field_string(command, identity->command)
		lttng_ust_field_integer(uint8_t, joined, joined)))

LTTNG_UST_TRACEPOINT_EVENT(weft, thread,
	LTTNG_UST_TP_ARGS(const struct origin *, origin, const char *, name),
	LTTNG_UST_TP_FIELDS(
		ORIGIN_FIELDS
		lttng_ust_field_string(name, name)))

LTTNG_UST_TRACEPOINT_EVENT(weft, module,
	LTTNG_UST_TP_ARGS(const struct origin *, origin, uint32_t, id,
		const struct arena_module *, module, const char *, path),
	LTTNG_UST_TP_FIELDS(
		ORIGIN_FIELDS
		lttng_ust_field_integer(uint32_t, id, id)
		lttng_ust_field_integer_hex(uint64_t, start, module->start)
		lttng_ust_field_integer_hex(uint64_t, end, module->end)
		lttng_ust_field_integer_hex(uint64_t, bias, module->bias)
		lttng_ust_field_string(path, path)
		lttng_ust_field_sequence_hex(uint8_t, build_id, module->build_id, uint32_t,
			module->build_id_size)))

LTTNG_UST_TRACEPOINT_EVENT(weft, stack,
	LTTNG_UST_TP_ARGS(const struct origin *, origin, uint32_t, id, bool, truncated,
		uint32_t, depth, const uint64_t *, addresses, const uint16_t *, modules),
	LTTNG_UST_TP_FIELDS(
		ORIGIN_FIELDS
		lttng_ust_field_integer(uint32_t, id, id)
		lttng_ust_field_integer(uint8_t, truncated, truncated)
		lttng_ust_field_sequence_hex(uint64_t, addresses, addresses, uint32_t, depth)
		lttng_ust_field_sequence(uint16_t, modules, modules, uint32_t, depth)))

LTTNG_UST_TRACEPOINT_EVENT(weft, lock_wait,
	LTTNG_UST_TP_ARGS(const struct origin *, origin, const struct record *, record),
	LTTNG_UST_TP_FIELDS(
		ORIGIN_FIELDS
		WAIT_FIELDS))

LTTNG_UST_TRACEPOINT_EVENT(weft, lock_wait_end,
	LTTNG_UST_TP_ARGS(const struct origin *, origin, const struct record *, record),
	LTTNG_UST_TP_FIELDS(
		ORIGIN_FIELDS
		LOCK_FIELDS(lock, &record->lock)
		lttng_ust_field_integer(uint32_t, stack, record->stack)
		lttng_ust_field_integer(uint64_t, since, record->since)
		lttng_ust_field_integer(int32_t, status, record->status)))

LTTNG_UST_TRACEPOINT_EVENT(weft, lock_block,
	LTTNG_UST_TP_ARGS(const struct origin *, origin, const uint64_t *, words, uint32_t, size),
	LTTNG_UST_TP_FIELDS(
		ORIGIN_FIELDS
		PACKED_FIELDS))

LTTNG_UST_TRACEPOINT_EVENT(weft, lock_waiting,
	LTTNG_UST_TP_ARGS(const struct origin *, origin, const struct record *, record),
	LTTNG_UST_TP_FIELDS(
		ORIGIN_FIELDS
		WAIT_FIELDS
		lttng_ust_field_integer(uint64_t, since, record->time)))

LTTNG_UST_TRACEPOINT_EVENT(weft, lock_held,
	LTTNG_UST_TP_ARGS(const struct origin *, origin, const struct record *, record,
		uint64_t, site_address, uint32_t, site_module),
	LTTNG_UST_TP_FIELDS(
		ORIGIN_FIELDS
		LOCK_FIELDS(lock, &record->lock)
		lttng_ust_field_integer(uint32_t, site, record->site)
		lttng_ust_field_integer_hex(uint64_t, site_address, site_address)
		lttng_ust_field_integer(uint32_t, site_module, site_module)
		lttng_ust_field_integer(uint64_t, since, record->since)))

LTTNG_UST_TRACEPOINT_EVENT(weft, lock_tally,
	LTTNG_UST_TP_ARGS(const struct origin *, origin, const struct tally_delta *, tally),
	LTTNG_UST_TP_FIELDS(
		ORIGIN_FIELDS
		LOCK_FIELDS(lock, &tally->lock)
		lttng_ust_field_integer(uint32_t, site, tally->site)
		lttng_ust_field_integer(uint64_t, failed_tries, tally->failed_tries)
		lttng_ust_field_integer(uint64_t, acquisitions, tally->acquisitions)
		lttng_ust_field_integer(uint64_t, held, tally->held_ns)
		lttng_ust_field_integer(uint64_t, longest, tally->longest_ns)
		lttng_ust_field_sequence(uint64_t, durations, tally->durations, uint32_t,
			tally->buckets)
		lttng_ust_field_sequence(uint32_t, counts, tally->counts, uint32_t, tally->buckets)))

LTTNG_UST_TRACEPOINT_EVENT(weft, lock_order,
	LTTNG_UST_TP_ARGS(const struct origin *, origin, const struct arena_order *, order,
		const uint32_t *, gate_modules),
	LTTNG_UST_TP_FIELDS(
		ORIGIN_FIELDS
		LOCK_FIELDS(held, &order->held)
		LOCK_FIELDS(taken, &order->taken)
		lttng_ust_field_integer(uint32_t, held_site, order->held_site)
		lttng_ust_field_integer(uint32_t, stack, order->stack)
		lttng_ust_field_array_hex(uint64_t, gates, order->gates, ORDER_GATES)
		lttng_ust_field_array(uint32_t, gate_modules, gate_modules, ORDER_GATES)))

LTTNG_UST_TRACEPOINT_EVENT(weft, locks_contended,
	LTTNG_UST_TP_ARGS(const struct origin *, origin),
	LTTNG_UST_TP_FIELDS(ORIGIN_FIELDS))

LTTNG_UST_TRACEPOINT_EVENT(weft, locks_all,
	LTTNG_UST_TP_ARGS(const struct origin *, origin),
	LTTNG_UST_TP_FIELDS(ORIGIN_FIELDS))

LTTNG_UST_TRACEPOINT_EVENT(weft, locks_off,
	LTTNG_UST_TP_ARGS(const struct origin *, origin),
	LTTNG_UST_TP_FIELDS(ORIGIN_FIELDS))

LTTNG_UST_TRACEPOINT_EVENT(weft, stall,
	LTTNG_UST_TP_ARGS(const struct origin *, origin, uint64_t, since),
	LTTNG_UST_TP_FIELDS(
		ORIGIN_FIELDS
		lttng_ust_field_integer(uint64_t, since, since)))

LTTNG_UST_TRACEPOINT_EVENT(weft, launch,
	LTTNG_UST_TP_ARGS(const struct origin *, origin, const struct arena_launch *, launch),
	LTTNG_UST_TP_FIELDS(
		ORIGIN_FIELDS
		lttng_ust_field_enum(weft, launch_kind, uint8_t, kind, launch->kind)
		lttng_ust_field_integer(int32_t, child, launch->pid)
		lttng_ust_field_integer(int32_t, error, launch->error)
		lttng_ust_field_string(path, launch->path)))

LTTNG_UST_TRACEPOINT_EVENT(weft, loss,
	LTTNG_UST_TP_ARGS(const struct origin *, origin, enum loss_cause, cause, uint64_t, count),
	LTTNG_UST_TP_FIELDS(
		ORIGIN_FIELDS
		lttng_ust_field_enum(weft, loss_cause, uint8_t, cause, cause)
		lttng_ust_field_integer(uint64_t, count, count)))

LTTNG_UST_TRACEPOINT_EVENT(weft, end,
	LTTNG_UST_TP_ARGS(const struct origin *, origin, enum end_reason, reason),
	LTTNG_UST_TP_FIELDS(
		ORIGIN_FIELDS
		lttng_ust_field_enum(weft, end_reason, uint8_t, reason, reason)))
/* clang-format on */

#include "probes/weft-bypass.h"
#include "probes/weft-calls.h"
#include "probes/weft-cpu.h"
#include "probes/weft-heap.h"

#endif

#include <lttng/tracepoint-event.h>
