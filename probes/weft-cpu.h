/* The events for CPU samples. weft.h includes this each time that it is read. */

/* clang-format off */
LTTNG_UST_TRACEPOINT_ENUM(weft, cpu_obstacle, LTTNG_UST_TP_ENUM_VALUES(
	lttng_ust_field_enum_value("sandbox", CPU_SANDBOX)
	lttng_ust_field_enum_value("small stack", CPU_SMALL_STACK)
	lttng_ust_field_enum_value("no timer", CPU_NO_TIMER)))

WEFT_EVENT(cpu_sample, (const struct cpu_sample *, sample, uint64_t, weight),
	lttng_ust_field_integer_hex(uint64_t, address, sample->address)
	lttng_ust_field_integer(uint32_t, module, sample->module)
	lttng_ust_field_integer(uint32_t, callers, sample->callers)
	lttng_ust_field_integer(uint64_t, weight, weight))

WEFT_EVENT(cpu_clock, (uint64_t, period, uint64_t, used),
	lttng_ust_field_integer(uint64_t, period, period)
	lttng_ust_field_integer(uint64_t, used, used))

WEFT_EVENT(cpu_unsampled, (enum cpu_obstacle, obstacle),
	lttng_ust_field_enum(weft, cpu_obstacle, uint8_t, obstacle, obstacle))
/* clang-format on */
