#include "analysis/trace/boot-id.h"

#include <babeltrace2/babeltrace.h>

#include "config.h"

#define UUID_SIZE 16

/* Which of the two calls is allowed depends on the version of the graph that sources.c makes. */
#ifdef HAVE_BT_CLOCK_CLASS_GET_UID
static char *format_clock_id(const bt_clock_class *clock)
{
	const char *uid = bt_clock_class_get_uid(clock);

	return g_strdup(uid && g_uuid_string_is_valid(uid) ? uid : "");
}
#else
static char *format_clock_id(const bt_clock_class *clock)
{
	bt_uuid uuid = bt_clock_class_get_uuid(clock);
	GString *text = g_string_new(NULL);

	for (size_t i = 0; uuid && i < UUID_SIZE; i++)
		g_string_append_printf(text, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
				       uuid[i]);
	return g_string_free(text, false);
}
#endif

char *boot_id_read(const bt_stream *stream)
{
	const bt_stream_class *class = bt_stream_borrow_class_const(stream);

	return format_clock_id(bt_stream_class_borrow_default_clock_class_const(class));
}
