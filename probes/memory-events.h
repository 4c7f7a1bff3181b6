/*
 * The events about a process's resident memory and its mappings. This is a part of probes/weft.h,
 * which LTTng reads several times.
 */

/* clang-format off */
LTTNG_UST_TRACEPOINT_ENUM(weft, memory_origin, LTTNG_UST_TP_ENUM_VALUES(
	lttng_ust_field_enum_value("exec", MEMORY_FROM_EXEC)
	lttng_ust_field_enum_value("fork", MEMORY_FROM_FORK)
	lttng_ust_field_enum_value("attach", MEMORY_FROM_ATTACH)))

WEFT_EVENT(memory_on, (enum memory_origin, since),
	lttng_ust_field_enum(weft, memory_origin, uint8_t, since, since))

WEFT_EVENT(resident_size, (const struct resident_size *, size, bool, is_last),
	lttng_ust_field_integer(uint64_t, total, size->total)
	lttng_ust_field_integer(uint64_t, peak, size->peak)
	lttng_ust_field_integer(uint64_t, anonymous, size->anonymous)
	lttng_ust_field_integer(uint64_t, files, size->files)
	lttng_ust_field_integer(uint64_t, shared, size->shared)
	lttng_ust_field_integer(uint64_t, swapped, size->swapped)
	lttng_ust_field_integer(uint8_t, last, is_last))

WEFT_EVENT(mapping_block, (const uint64_t *, words, uint32_t, size), PACKED_FIELDS)

WEFT_EVENT(page_block, (uint32_t, number, bool, is_last, const uint64_t *, words, uint32_t, size),
	lttng_ust_field_integer(uint32_t, number, number)
	lttng_ust_field_integer(uint8_t, last, is_last)
	PACKED_FIELDS)
/* clang-format on */
