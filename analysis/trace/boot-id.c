#include "analysis/trace/boot-id.h"

#include <babeltrace2/babeltrace.h>

#define UUID_SIZE 16

const void *boot_id_source(const Event *event)
{
	return bt_stream_class_borrow_default_clock_class_const(
		bt_event_class_borrow_stream_class_const(bt_event_borrow_class_const(event->raw)));
}

char *boot_id_format(const Event *event)
{
	bt_uuid uuid = bt_clock_class_get_uuid(boot_id_source(event));
	GString *text = g_string_new(NULL);

	for (size_t i = 0; uuid && i < UUID_SIZE; i++)
		g_string_append_printf(text, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
				       uuid[i]);
	return g_string_free(text, false);
}
