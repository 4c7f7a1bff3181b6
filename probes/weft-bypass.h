/* The event for calls that bypass the wrappers. weft.h includes this each time that it is read. */

/* clang-format off */
LTTNG_UST_TRACEPOINT_ENUM(weft, bypass_cause, LTTNG_UST_TP_ENUM_VALUES(
	lttng_ust_field_enum_value("earlier", BYPASS_EARLIER)
	lttng_ust_field_enum_value("own", BYPASS_OWN)
	lttng_ust_field_enum_value("next", BYPASS_NEXT)
	lttng_ust_field_enum_value("scope", BYPASS_SCOPE)
	lttng_ust_field_enum_value("namespace", BYPASS_NAMESPACE)
	lttng_ust_field_enum_value("direct", BYPASS_DIRECT)
	lttng_ust_field_enum_value("unwrapped", BYPASS_UNWRAPPED)
	lttng_ust_field_enum_value("unexported", BYPASS_UNEXPORTED)))

LTTNG_UST_TRACEPOINT_ENUM(weft, bypass_group, LTTNG_UST_TP_ENUM_VALUES(
	lttng_ust_field_enum_value("malloc", BYPASS_MALLOC)
	lttng_ust_field_enum_value("new", BYPASS_NEW)
	lttng_ust_field_enum_value("locks", BYPASS_LOCKS)
	lttng_ust_field_enum_value("hooks", BYPASS_HOOKS)
	lttng_ust_field_enum_value("all", BYPASS_GROUPS)))

WEFT_EVENT(bypass, (uint32_t, id, const struct arena_bypass *, bypass),
	lttng_ust_field_integer(uint32_t, id, id)
	lttng_ust_field_enum(weft, bypass_cause, uint8_t, cause, bypass->cause)
	lttng_ust_field_enum(weft, bypass_group, uint8_t, group, bypass->group)
	lttng_ust_field_integer(uint32_t, module, bypass->module)
	lttng_ust_field_string(function, bypass->function)
	lttng_ust_field_integer(uint8_t, cleared, bypass->cleared))
/* clang-format on */
