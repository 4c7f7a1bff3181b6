/*
 * The events of wrapped blocking calls. This is a part of probes/weft.h, which LTTng reads several
 * times.
 */
#ifndef PROBES_BLOCKING_EVENTS_H
#define PROBES_BLOCKING_EVENTS_H

/* A call that has returned, at the event's time. One thread's calls come in the order of that. */
struct blocking_call_event {
	uint64_t since;
	/* 0 for a long call. Otherwise it is a sample, and stands for this much time in short ones.
	 */
	uint64_t weight;
	uint64_t
		running; /* The thread's CPU clock as the call returned, or 0 if it was not read. */
	uint64_t woken;  /* When the waker wrote or exited, or 0. */
	int32_t waker_pid;
	int32_t waker_tid; /* Both are 0 if the waker is unknown. For a child, both are its pid. */
	uint32_t stack;
	uint32_t object; /* The id of a weft:object, or 0. */
	uint8_t kind;
	uint8_t flags; /* Of enum block_flag. */
};
#endif

/* clang-format off */
WEFT_EVENT(object, (uint32_t, id, const char *, name),
	lttng_ust_field_integer(uint32_t, id, id)
	lttng_ust_field_string(name, name))

WEFT_EVENT(blocking_call, (const struct blocking_call_event *, call),
	lttng_ust_field_integer(uint64_t, since, call->since)
	lttng_ust_field_enum(weft, lock_kind, uint8_t, kind, call->kind)
	lttng_ust_field_integer_hex(uint8_t, flags, call->flags)
	lttng_ust_field_integer(uint32_t, stack, call->stack)
	lttng_ust_field_integer(uint32_t, object, call->object)
	lttng_ust_field_integer(uint64_t, weight, call->weight)
	lttng_ust_field_integer(uint64_t, running, call->running)
	lttng_ust_field_integer(int32_t, waker_pid, call->waker_pid)
	lttng_ust_field_integer(int32_t, waker_tid, call->waker_tid)
	lttng_ust_field_integer(uint64_t, woken, call->woken))
/* clang-format on */
