// The LTTng provider of shop.c.
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER shop

#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "spans/shop-events.h"

#if !defined(SHOP_EVENTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define SHOP_EVENTS_H

#include <lttng/tracepoint.h>

/* clang-format off */
LTTNG_UST_TRACEPOINT_EVENT(shop, begin, LTTNG_UST_TP_ARGS(int, id, const char *, path),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_integer(int, id, id)
		lttng_ust_field_string(path, path)))

/* The field "reply" repeats the id, so that a wrong pair can be recognized. */
LTTNG_UST_TRACEPOINT_EVENT(shop, end, LTTNG_UST_TP_ARGS(int, id),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_integer(int, id, id)
		lttng_ust_field_integer(int, reply, id)))

LTTNG_UST_TRACEPOINT_ENUM(shop, size,
	LTTNG_UST_TP_ENUM_VALUES(
		lttng_ust_field_enum_value("small", 0)
		lttng_ust_field_enum_value("large", 1)))

LTTNG_UST_TRACEPOINT_EVENT(shop, order, LTTNG_UST_TP_ARGS(const short *, items),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_float(double, price, 2.5)
		lttng_ust_field_integer(long, balance, -7)
		lttng_ust_field_integer_hex(unsigned, mask, 255)
		lttng_ust_field_enum(shop, size, int, size, 1)
		lttng_ust_field_sequence(short, items, items, size_t, 3)
		lttng_ust_field_string(empty, "")))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
