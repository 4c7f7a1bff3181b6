/* The events for function calls. weft.h includes this each time that it is read. */

/* clang-format off */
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

WEFT_EVENT(call_block, (uint32_t, path, uint32_t, depth, uint32_t, hook_ps,
		const uint64_t *, words, uint32_t, size),
	lttng_ust_field_integer(uint32_t, path, path)
	lttng_ust_field_integer(uint32_t, depth, depth)
	lttng_ust_field_integer(uint32_t, hook_ps, hook_ps)
	PACKED_FIELDS)
/* clang-format on */
