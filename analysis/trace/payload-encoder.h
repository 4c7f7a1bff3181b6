/* Turns the fields of one of the application's events into text, in the decoder's child. */
#pragma once

#include <babeltrace2/babeltrace.h>
#include <glib.h>

/* Replaces @payload by the members of @structure, which may be NULL. See payload.h. */
void payload_encode(const bt_field *structure, GString *payload);
