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

#include "probes/emit.h"

/* clang-format off */
#define ORIGIN_FIELDS \
	lttng_ust_field_integer(uint64_t, time, origin->time) \
	lttng_ust_field_integer(int32_t, pid, origin->pid) \
	lttng_ust_field_integer(int32_t, tid, origin->tid) \
	lttng_ust_field_integer_hex(uint64_t, image, origin->image) \
	lttng_ust_field_integer(uint32_t, sequence, origin->sequence)

/* Defines an event whose arguments and fields begin with those of the origin. */
#define WEFT_EVENT(name, arguments, ...) \
	LTTNG_UST_TRACEPOINT_EVENT(weft, name, LTTNG_UST_TP_ARGS(WITH_ORIGIN arguments), \
		LTTNG_UST_TP_FIELDS(ORIGIN_FIELDS __VA_ARGS__))
#define WITH_ORIGIN(...) const struct origin *, origin, ##__VA_ARGS__

#define LOCK_FIELDS(name, identity) \
	lttng_ust_field_integer_hex(uint64_t, name, (identity)->address) \
	lttng_ust_field_enum(weft, lock_kind, uint8_t, name##_kind, (identity)->kind) \
	lttng_ust_field_integer_hex(uint8_t, name##_flags, (identity)->flags) \
	lttng_ust_field_integer(uint32_t, name##_module, (identity)->module) \
	lttng_ust_field_integer(uint32_t, name##_birth, (identity)->init_site) \
	lttng_ust_field_integer(uint32_t, name##_life, (identity)->generation)

#define PACKED_FIELDS \
	lttng_ust_field_integer(uint32_t, size, size) \
	lttng_ust_field_sequence_hex(uint64_t, words, words, uint32_t, (size + 7) / 8)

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
	lttng_ust_field_enum_value("join", LOCK_JOIN)
	lttng_ust_field_enum_value("futex lock", LOCK_FUTEX)
	lttng_ust_field_enum_value("once", LOCK_ONCE)
	lttng_ust_field_enum_value("file lock", LOCK_FILE)
	lttng_ust_field_enum_value("stream lock", LOCK_STREAM)
	lttng_ust_field_enum_value("event", WAIT_EVENT)
	lttng_ust_field_enum_value("futex", WAIT_FUTEX)
	lttng_ust_field_enum_value("internal lock", WAIT_INTERNAL_LOCK)
	lttng_ust_field_enum_value("file", WAIT_FILE)
	lttng_ust_field_enum_value("fsync", WAIT_FSYNC)
	lttng_ust_field_enum_value("pipe", WAIT_PIPE)
	lttng_ust_field_enum_value("socket", WAIT_SOCKET)
	lttng_ust_field_enum_value("device", WAIT_DEVICE)
	lttng_ust_field_enum_value("poll", WAIT_POLL)
	lttng_ust_field_enum_value("sleep", WAIT_SLEEP)
	lttng_ust_field_enum_value("child", WAIT_CHILD)
	lttng_ust_field_enum_value("signal", WAIT_SIGNAL)
	lttng_ust_field_enum_value("ipc", WAIT_IPC)
	lttng_ust_field_enum_value("page fault", WAIT_PAGE_FAULT)
	lttng_ust_field_enum_value("stopped", WAIT_STOPPED)
	lttng_ust_field_enum_value("system call", WAIT_SYSTEM_CALL)))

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
	lttng_ust_field_enum_value("process missed", LOSS_PROCESS_MISSED)
	lttng_ust_field_enum_value("patch plan", LOSS_PATCH_PLAN)
	lttng_ust_field_enum_value("patched call", LOSS_PATCHED_CALL)))

LTTNG_UST_TRACEPOINT_ENUM(weft, patch_kind, LTTNG_UST_TP_ENUM_VALUES(
	lttng_ust_field_enum_value("traced", PATCH_TRACED)
	lttng_ust_field_enum_value("wrapped", PATCH_WRAPPED)))

#define PATCH_OUTCOME_VALUE(name, label) lttng_ust_field_enum_value(label, name)

LTTNG_UST_TRACEPOINT_ENUM(weft, patch_outcome, LTTNG_UST_TP_ENUM_VALUES(
	PATCH_OUTCOMES(PATCH_OUTCOME_VALUE)))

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

WEFT_EVENT(epoch, (uint32_t, number, bool, resumed, bool, renewed),
	lttng_ust_field_integer(uint32_t, format, FORMAT_VERSION)
	lttng_ust_field_integer(uint32_t, number, number)
	lttng_ust_field_integer(uint8_t, resumed, resumed)
	lttng_ust_field_integer(uint8_t, renewed, renewed))

WEFT_EVENT(watermark, (uint32_t, threads, uint64_t, unnumbered),
	lttng_ust_field_integer(uint32_t, threads, threads)
	lttng_ust_field_integer(uint64_t, unnumbered, unnumbered))

WEFT_EVENT(process, (const struct image_identity *, identity, uint64_t, started,
		uint32_t, executable, enum backend, way, bool, joined),
	lttng_ust_field_integer(int32_t, parent, identity->parent)
	lttng_ust_field_integer(uint64_t, started, started)
	lttng_ust_field_enum(weft, way_in, uint8_t, way, way)
	lttng_ust_field_integer(uint32_t, executable, executable)
	lttng_ust_field_string(command, identity->command)
	lttng_ust_field_integer(uint8_t, joined, joined))

WEFT_EVENT(thread, (const char *, name),
	lttng_ust_field_string(name, name))

WEFT_EVENT(module, (uint32_t, id, const struct arena_module *, module, const char *, path),
	lttng_ust_field_integer(uint32_t, id, id)
	lttng_ust_field_integer_hex(uint64_t, start, module->start)
	lttng_ust_field_integer_hex(uint64_t, end, module->end)
	lttng_ust_field_integer_hex(uint64_t, bias, module->bias)
	lttng_ust_field_string(path, path)
	lttng_ust_field_sequence_hex(uint8_t, build_id, module->build_id, uint32_t,
		module->build_id_size))

WEFT_EVENT(stack, (uint32_t, id, bool, truncated, uint32_t, depth, const uint64_t *, addresses,
		const uint16_t *, modules),
	lttng_ust_field_integer(uint32_t, id, id)
	lttng_ust_field_integer(uint8_t, truncated, truncated)
	lttng_ust_field_sequence_hex(uint64_t, addresses, addresses, uint32_t, depth)
	lttng_ust_field_sequence(uint16_t, modules, modules, uint32_t, depth))

WEFT_EVENT(jit_symbol, (uint64_t, start, uint64_t, size, const char *, name),
	lttng_ust_field_integer_hex(uint64_t, start, start)
	lttng_ust_field_integer(uint64_t, size, size)
	lttng_ust_field_string(name, name))

#include "probes/sync-events.h"
#include "probes/blocking-events.h"
#include "probes/thread-events.h"
#include "probes/memory-events.h"

WEFT_EVENT(lock_tally, (const struct tally_delta *, tally),
	LOCK_FIELDS(lock, &tally->lock)
	lttng_ust_field_integer(uint32_t, site, tally->site)
	lttng_ust_field_integer(uint64_t, failed_tries, tally->failed_tries)
	lttng_ust_field_integer(uint64_t, acquisitions, tally->acquisitions)
	lttng_ust_field_integer(uint64_t, held, tally->held_ns)
	lttng_ust_field_integer(uint64_t, longest, tally->longest_ns)
	lttng_ust_field_sequence(uint64_t, durations, tally->durations, uint32_t,
		tally->buckets)
	lttng_ust_field_sequence(uint32_t, counts, tally->counts, uint32_t, tally->buckets))

WEFT_EVENT(lock_order, (const struct arena_order *, order, const uint32_t *, gate_modules),
	LOCK_FIELDS(held, &order->held)
	LOCK_FIELDS(taken, &order->taken)
	lttng_ust_field_integer(uint32_t, held_site, order->held_site)
	lttng_ust_field_integer(uint32_t, stack, order->stack)
	lttng_ust_field_array_hex(uint64_t, gates, order->gates, ORDER_GATES)
	lttng_ust_field_array(uint32_t, gate_modules, gate_modules, ORDER_GATES))

WEFT_EVENT(locks_contended, ())
WEFT_EVENT(locks_all, ())
WEFT_EVENT(locks_off, ())

WEFT_EVENT(stall, (uint64_t, since),
	lttng_ust_field_integer(uint64_t, since, since))

WEFT_EVENT(launch, (const struct arena_launch *, launch),
	lttng_ust_field_enum(weft, launch_kind, uint8_t, kind, launch->kind)
	lttng_ust_field_integer(int32_t, child, launch->pid)
	lttng_ust_field_integer(int32_t, error, launch->error)
	lttng_ust_field_string(path, launch->path))

WEFT_EVENT(loss, (enum loss_cause, cause, uint64_t, count),
	lttng_ust_field_enum(weft, loss_cause, uint8_t, cause, cause)
	lttng_ust_field_integer(uint64_t, count, count))

WEFT_EVENT(end, (enum end_reason, reason),
	lttng_ust_field_enum(weft, end_reason, uint8_t, reason, reason))

LTTNG_UST_TRACEPOINT_ENUM(weft, bypass_cause, LTTNG_UST_TP_ENUM_VALUES(
	lttng_ust_field_enum_value("earlier", BYPASS_EARLIER)
	lttng_ust_field_enum_value("own", BYPASS_OWN)
	lttng_ust_field_enum_value("next", BYPASS_NEXT)
	lttng_ust_field_enum_value("scope", BYPASS_SCOPE)
	lttng_ust_field_enum_value("namespace", BYPASS_NAMESPACE)
	lttng_ust_field_enum_value("direct", BYPASS_DIRECT)
	lttng_ust_field_enum_value("unwrapped", BYPASS_UNWRAPPED)
	lttng_ust_field_enum_value("unexported", BYPASS_UNEXPORTED)))

LTTNG_UST_TRACEPOINT_ENUM(weft, bypass_group, LTTNG_UST_TP_ENUM_VALUES(
	lttng_ust_field_enum_value("malloc", BYPASS_MALLOC)
	lttng_ust_field_enum_value("new", BYPASS_NEW)
	lttng_ust_field_enum_value("locks", BYPASS_LOCKS)
	lttng_ust_field_enum_value("hooks", BYPASS_HOOKS)
	lttng_ust_field_enum_value("all", BYPASS_GROUPS)))

WEFT_EVENT(bypass, (uint32_t, id, const struct arena_bypass *, bypass),
	lttng_ust_field_integer(uint32_t, id, id)
	lttng_ust_field_enum(weft, bypass_cause, uint8_t, cause, bypass->cause)
	lttng_ust_field_enum(weft, bypass_group, uint8_t, group, bypass->group)
	lttng_ust_field_integer(uint32_t, module, bypass->module)
	lttng_ust_field_string(function, bypass->function)
	lttng_ust_field_integer(uint8_t, cleared, bypass->cleared))

WEFT_EVENT(patch, (const struct patch_note *, note),
	lttng_ust_field_string(path, note->path)
	lttng_ust_field_string(function, note->function)
	lttng_ust_field_integer_hex(uint64_t, address, note->address)
	lttng_ust_field_enum(weft, patch_kind, uint8_t, kind, note->kind)
	lttng_ust_field_enum(weft, patch_outcome, uint8_t, outcome, note->outcome)
	lttng_ust_field_string(places, note->places))

#define CALLS_MODE_EVENT(name) \
	WEFT_EVENT(name, (uint32_t, depth_limit, uint64_t, min_duration), \
		lttng_ust_field_integer(uint32_t, depth_limit, depth_limit) \
		lttng_ust_field_integer(uint64_t, min_duration, min_duration))

CALLS_MODE_EVENT(calls_profile)
CALLS_MODE_EVENT(calls_tick)
CALLS_MODE_EVENT(calls_trace)

WEFT_EVENT(call_paths, (const uint64_t *, words, uint32_t, size),
	PACKED_FIELDS)

WEFT_EVENT(call_tallies, (uint64_t, since, bool, sampled, uint32_t, hook_ps,
		const uint64_t *, words, uint32_t, size),
	lttng_ust_field_integer(uint64_t, since, since)
	lttng_ust_field_integer(uint8_t, sampled, sampled)
	lttng_ust_field_integer(uint32_t, hook_ps, hook_ps)
	PACKED_FIELDS)

WEFT_EVENT(call_untimed, (uint64_t, since, uint32_t, hook_ps,
		const uint64_t *, words, uint32_t, size),
	lttng_ust_field_integer(uint64_t, since, since)
	lttng_ust_field_integer(uint32_t, hook_ps, hook_ps)
	PACKED_FIELDS)

WEFT_EVENT(call_filter, (bool, excludes, const char *, pattern),
	lttng_ust_field_integer(uint8_t, excludes, excludes)
	lttng_ust_field_string(pattern, pattern))

WEFT_EVENT(call_block, (uint32_t, path, uint32_t, depth, uint32_t, hook_ps,
		const uint64_t *, words, uint32_t, size),
	lttng_ust_field_integer(uint32_t, path, path)
	lttng_ust_field_integer(uint32_t, depth, depth)
	lttng_ust_field_integer(uint32_t, hook_ps, hook_ps)
	PACKED_FIELDS)

LTTNG_UST_TRACEPOINT_ENUM(weft, cpu_obstacle, LTTNG_UST_TP_ENUM_VALUES(
	lttng_ust_field_enum_value("sandbox", CPU_SANDBOX)
	lttng_ust_field_enum_value("small stack", CPU_SMALL_STACK)
	lttng_ust_field_enum_value("no timer", CPU_NO_TIMER)))

WEFT_EVENT(cpu_sample, (const struct cpu_sample *, sample, uint64_t, weight),
	lttng_ust_field_integer_hex(uint64_t, address, sample->address)
	lttng_ust_field_integer(uint32_t, module, sample->module)
	lttng_ust_field_integer(uint32_t, callers, sample->callers)
	lttng_ust_field_integer(uint64_t, weight, weight))

WEFT_EVENT(cpu_clock, (uint64_t, period, uint64_t, used, bool, optional),
	lttng_ust_field_integer(uint64_t, period, period)
	lttng_ust_field_integer(uint64_t, used, used)
	lttng_ust_field_integer(uint8_t, optional, optional))

WEFT_EVENT(cpu_unsampled, (enum cpu_obstacle, obstacle),
	lttng_ust_field_enum(weft, cpu_obstacle, uint8_t, obstacle, obstacle))

LTTNG_UST_TRACEPOINT_EVENT_CLASS(weft, heap_mode,
	LTTNG_UST_TP_ARGS(const struct origin *, origin, uint64_t, interval, bool, resumed),
	LTTNG_UST_TP_FIELDS(
		ORIGIN_FIELDS
		lttng_ust_field_integer(uint64_t, interval, interval)
		lttng_ust_field_integer(uint8_t, resumed, resumed)))

LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(weft, heap_mode, weft, heap_auto,
	LTTNG_UST_TP_ARGS(const struct origin *, origin, uint64_t, interval, bool, resumed))

LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(weft, heap_mode, weft, heap_sample,
	LTTNG_UST_TP_ARGS(const struct origin *, origin, uint64_t, interval, bool, resumed))

LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(weft, heap_mode, weft, heap_exact,
	LTTNG_UST_TP_ARGS(const struct origin *, origin, uint64_t, interval, bool, resumed))

WEFT_EVENT(heap_block, (uint64_t, interval, const uint64_t *, words, uint32_t, size),
	lttng_ust_field_integer(uint64_t, interval, interval)
	PACKED_FIELDS)

WEFT_EVENT(heap_live, (uint64_t, since, bool, lacks_start, bool, doubtful, uint32_t, part,
		bool, last, const uint64_t *, words, uint32_t, size),
	lttng_ust_field_integer(uint64_t, since, since)
	lttng_ust_field_integer(uint8_t, lacks_start, lacks_start)
	lttng_ust_field_integer(uint8_t, doubtful, doubtful)
	lttng_ust_field_integer(uint32_t, part, part)
	lttng_ust_field_integer(uint8_t, last, last)
	PACKED_FIELDS)

WEFT_EVENT(heap_released, (uint64_t, interval, const uint64_t *, words, uint32_t, size),
	lttng_ust_field_integer(uint64_t, interval, interval)
	PACKED_FIELDS)

WEFT_EVENT(outage, (uint64_t, began, uint32_t, snapshots),
	lttng_ust_field_integer(uint64_t, began, began)
	lttng_ust_field_integer(uint32_t, snapshots, snapshots))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
