/* A part of weft.h, and read as often as that is. */

/* clang-format off */
LTTNG_UST_TRACEPOINT_EVENT(weft, heap_auto,
	LTTNG_UST_TP_ARGS(const struct origin *, origin),
	LTTNG_UST_TP_FIELDS(ORIGIN_FIELDS))

LTTNG_UST_TRACEPOINT_EVENT(weft, heap_sample,
	LTTNG_UST_TP_ARGS(const struct origin *, origin),
	LTTNG_UST_TP_FIELDS(ORIGIN_FIELDS))

LTTNG_UST_TRACEPOINT_EVENT(weft, heap_exact,
	LTTNG_UST_TP_ARGS(const struct origin *, origin),
	LTTNG_UST_TP_FIELDS(ORIGIN_FIELDS))
/* clang-format on */
