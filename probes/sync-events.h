/*
 * The events of waits and holds. This is a part of probes/weft.h, which LTTng reads several times.
 *
 * The weft:lock_* events have only the kinds up to LOCK_JOIN, because scripts that read them expect
 * no others. The weft:sync_* events have the same fields, and carry the other kinds.
 */

/* clang-format off */
#define WAIT_EVENTS(prefix) \
	WEFT_EVENT(prefix##_wait, (const struct record *, record), \
		WAIT_FIELDS) \
	WEFT_EVENT(prefix##_wait_end, (const struct record *, record), \
		LOCK_FIELDS(lock, &record->lock) \
		lttng_ust_field_integer(uint32_t, stack, record->stack) \
		lttng_ust_field_integer(uint64_t, since, record->since) \
		lttng_ust_field_integer(int32_t, status, record->status)) \
	WEFT_EVENT(prefix##_block, (const uint64_t *, words, uint32_t, size), \
		PACKED_FIELDS) \
	WEFT_EVENT(prefix##_waiting, (const struct record *, record), \
		WAIT_FIELDS \
		lttng_ust_field_integer(uint64_t, since, record->time)) \
	WEFT_EVENT(prefix##_held, (const struct record *, record, uint64_t, site_address, \
			uint32_t, site_module), \
		LOCK_FIELDS(lock, &record->lock) \
		lttng_ust_field_integer(uint32_t, site, record->site) \
		lttng_ust_field_integer_hex(uint64_t, site_address, site_address) \
		lttng_ust_field_integer(uint32_t, site_module, site_module) \
		lttng_ust_field_integer(uint64_t, since, record->since))

WAIT_EVENTS(lock)
WAIT_EVENTS(sync)

/* With --min-wait, each epoch has this. */
WEFT_EVENT(min_wait, (uint64_t, duration),
	lttng_ust_field_integer(uint64_t, duration, duration))

WEFT_EVENT(wait_sums, (uint32_t, part, bool, last, const uint64_t *, words, uint32_t, size),
	lttng_ust_field_integer(uint32_t, part, part)
	lttng_ust_field_integer(uint8_t, last, last)
	PACKED_FIELDS)

WEFT_EVENT(file_lock, (const struct file_name_entry *, name),
	lttng_ust_field_integer(uint32_t, life, name->generation)
	lttng_ust_field_integer(uint64_t, first_byte, name->first_byte)
	lttng_ust_field_string(path, name->path))
/* clang-format on */
