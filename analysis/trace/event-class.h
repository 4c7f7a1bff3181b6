/* Decodes the class and event messages of message.h in the parent, which does not trust them. */
#pragma once

#include "analysis/trace/event.h"
#include "analysis/trace/message.h"

typedef struct EventClass EventClass;

/* Returns NULL if the @size bytes at @body are malformed. */
EventClass *event_class_new(const struct message_class *body, size_t size);
void event_class_free(EventClass *class);

/* Returns NULL if @body is too short. The event points into @body, and the next call reuses it. */
const Event *event_class_read(EventClass *class, const struct message_event *body, size_t size);
