/*
 * The events about a thread's life, and about what is seen of it from outside. This is a part of
 * probes/weft.h, which LTTng reads several times.
 *
 * One thread's events come in the order of time, but they may be earlier than the last watermark.
 */
#ifndef PROBES_THREAD_EVENTS_H
#define PROBES_THREAD_EVENTS_H

/*
 * The thread was off the CPU from @since to the event's time, which are equal if it was seen only
 * once. A later event with the same @since extends it. With BLOCK_OPEN_CALL, it is a wrapped call
 * that began at @since and has not returned. Waits that have lock or sync events get none.
 */
struct blocked_event {
	uint64_t since;
	uint32_t stack;
	uint32_t object; /* The id of a weft:object, or 0. */
	uint8_t kind;
	uint8_t flags;      /* Of enum block_flag. */
	struct waker waker; /* For a pipe, the thread that was last known at its other end. */
};
#endif

/* clang-format off */
LTTNG_UST_TRACEPOINT_ENUM(weft, look_obstacle, LTTNG_UST_TP_ENUM_VALUES(
	lttng_ust_field_enum_value("no proc", LOOK_NO_PROC)
	lttng_ust_field_enum_value("forbidden", LOOK_FORBIDDEN)
	lttng_ust_field_enum_value("sandbox", LOOK_SANDBOX)
	lttng_ust_field_enum_value("no collector", LOOK_NO_COLLECTOR)))

/* Each epoch has these three: the first if all waits are recorded, and the others if they apply. */
WEFT_EVENT(waits_on, ())

WEFT_EVENT(waits_unseen, (enum look_obstacle, obstacle),
	lttng_ust_field_enum(weft, look_obstacle, uint8_t, obstacle, obstacle))

/* Each epoch has this if the process was already running. With @outside, nothing was loaded. */
WEFT_EVENT(attached, (bool, outside),
	lttng_ust_field_integer(uint8_t, outside, outside))

/* The quota is in thousandths of a CPU, or 0. The throttled time is the cgroup's running total. */
WEFT_EVENT(cpu_limits, (uint32_t, cpus, uint32_t, quota, uint64_t, throttled),
	lttng_ust_field_integer(uint32_t, cpus, cpus)
	lttng_ust_field_integer(uint32_t, quota, quota)
	lttng_ust_field_integer(uint64_t, throttled, throttled))

/*
 * Its time is when the creator asked for the thread, also where a later epoch repeats it. For the
 * first thread of a child, the creator is the parent's thread, or 0 if that is unknown. The routine
 * is a stack id with one frame.
 */
WEFT_EVENT(thread_start, (int32_t, creator, uint32_t, routine),
	lttng_ust_field_integer(int32_t, creator, creator)
	lttng_ust_field_integer(uint32_t, routine, routine))

WEFT_EVENT(thread_end, ())

/*
 * The kernel's counters are emitted when they have changed, and in each epoch. Runnable time shows
 * only once the thread gets a CPU, so a counter can grow by more than the time since its last event.
 */
WEFT_EVENT(thread_clocks, (const struct thread_clocks *, clocks),
	lttng_ust_field_integer_hex(uint8_t, known, clocks->known)
	lttng_ust_field_integer(uint64_t, running, clocks->running)
	lttng_ust_field_integer(uint64_t, runnable, clocks->runnable)
	lttng_ust_field_integer(uint64_t, switches, clocks->switches))

WEFT_EVENT(blocked, (const struct blocked_event *, block),
	lttng_ust_field_integer(uint64_t, since, block->since)
	lttng_ust_field_enum(weft, lock_kind, uint8_t, kind, block->kind)
	lttng_ust_field_integer_hex(uint8_t, flags, block->flags)
	lttng_ust_field_integer(uint32_t, stack, block->stack)
	lttng_ust_field_integer(uint32_t, object, block->object)
	lttng_ust_field_integer(int32_t, waker_pid, block->waker.pid)
	lttng_ust_field_integer(int32_t, waker_tid, block->waker.tid))
/* clang-format on */
