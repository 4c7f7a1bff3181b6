/* Turns the fields of one of the application's events into text, in the decoder's child. */
#pragma once

#include <babeltrace2/babeltrace.h>
#include <glib.h>

/* What is known of the fields from their event's class. */
typedef GArray PayloadLayout;

/* @structure is NULL for an event without fields. The layout lasts as long as the process. */
PayloadLayout *payload_layout_new(const bt_field_class *structure);

/* Replaces the contents of @payload. */
void payload_encode(const PayloadLayout *layout, const bt_field *structure, GString *payload);
