/* The events for the heap. weft.h includes this each time that it is read. */

/* clang-format off */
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
/* clang-format on */
