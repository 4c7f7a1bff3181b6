/* What tells apart two machines of one name: LTTng makes the boot id its clock's UUID. */
#pragma once

#include "analysis/trace/event.h"

struct bt_stream;

/* For the decoder's child. @stream has a clock. The result is what event_boot_id() will give. */
char *boot_id_read(const struct bt_stream *stream);

/* The same for all events of one class, and cheap to ask for. */
const void *event_class_key(const Event *event);

/* As in /proc/sys/kernel/random/boot_id; empty if the trace does not say. */
char *event_boot_id(const Event *event);
