/* A part of weft.h, and read as often as that is. */

/* clang-format off */
LTTNG_UST_TRACEPOINT_EVENT(weft, calls_profile,
	LTTNG_UST_TP_ARGS(const struct origin *, origin),
	LTTNG_UST_TP_FIELDS(ORIGIN_FIELDS))

LTTNG_UST_TRACEPOINT_EVENT(weft, calls_tick,
	LTTNG_UST_TP_ARGS(const struct origin *, origin),
	LTTNG_UST_TP_FIELDS(ORIGIN_FIELDS))

LTTNG_UST_TRACEPOINT_EVENT(weft, calls_trace,
	LTTNG_UST_TP_ARGS(const struct origin *, origin),
	LTTNG_UST_TP_FIELDS(ORIGIN_FIELDS))
/* clang-format on */
