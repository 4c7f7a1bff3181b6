/* What tells apart two machines of one name: LTTng makes the boot id its clock's UUID. */
#pragma once

#include "analysis/trace/event.h"

struct bt_stream;

/* For the decoder's child. @stream has a clock. The result is what boot_id_format() will give. */
char *boot_id_read(const struct bt_stream *stream);

/* The same for all events of one class, and cheap to ask for. */
const void *boot_id_source(const Event *event);

/* As in /proc/sys/kernel/random/boot_id; empty if the trace does not say. */
char *boot_id_format(const Event *event);
