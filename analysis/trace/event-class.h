/* The reader's side of message.h: the class of each event, and where its fields are. */
#pragma once

#include "analysis/trace/event.h"
#include "analysis/trace/message.h"

typedef struct EventClass EventClass;

/* Returns NULL if the @size bytes at @body make no sense. */
EventClass *event_class_new(const struct message_class *body, size_t size);
void event_class_free(EventClass *class);

/* Returns NULL if the @size bytes at @body make no sense. The event lasts as long as they do. */
const Event *event_class_read(EventClass *class, const struct message_event *body, size_t size);
