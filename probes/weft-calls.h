/* The events for function calls. weft.h includes this each time that it is read. */

/* clang-format off */
#undef CALLS_MODE_EVENT
#define CALLS_MODE_EVENT(name) \
	LTTNG_UST_TRACEPOINT_EVENT(weft, name, \
		LTTNG_UST_TP_ARGS(const struct origin *, origin, uint32_t, depth_limit, \
			uint64_t, min_duration), \
		LTTNG_UST_TP_FIELDS( \
			ORIGIN_FIELDS \
			lttng_ust_field_integer(uint32_t, depth_limit, depth_limit) \
			lttng_ust_field_integer(uint64_t, min_duration, min_duration)))

CALLS_MODE_EVENT(calls_profile)
CALLS_MODE_EVENT(calls_tick)
CALLS_MODE_EVENT(calls_trace)

LTTNG_UST_TRACEPOINT_EVENT(weft, call_paths,
	LTTNG_UST_TP_ARGS(const struct origin *, origin, const uint64_t *, words, uint32_t, size),
	LTTNG_UST_TP_FIELDS(
		ORIGIN_FIELDS
		PACKED_FIELDS))

LTTNG_UST_TRACEPOINT_EVENT(weft, call_tallies,
	LTTNG_UST_TP_ARGS(const struct origin *, origin, uint64_t, since, bool, sampled,
		uint32_t, hook_ps, const uint64_t *, words, uint32_t, size),
	LTTNG_UST_TP_FIELDS(
		ORIGIN_FIELDS
		lttng_ust_field_integer(uint64_t, since, since)
		lttng_ust_field_integer(uint8_t, sampled, sampled)
		lttng_ust_field_integer(uint32_t, hook_ps, hook_ps)
		PACKED_FIELDS))

LTTNG_UST_TRACEPOINT_EVENT(weft, call_block,
	LTTNG_UST_TP_ARGS(const struct origin *, origin, uint32_t, path, uint32_t, depth,
		uint32_t, hook_ps, const uint64_t *, words, uint32_t, size),
	LTTNG_UST_TP_FIELDS(
		ORIGIN_FIELDS
		lttng_ust_field_integer(uint32_t, path, path)
		lttng_ust_field_integer(uint32_t, depth, depth)
		lttng_ust_field_integer(uint32_t, hook_ps, hook_ps)
		PACKED_FIELDS))
/* clang-format on */
