/*
 * The messages that the processes of `weft top` send each other over stream sockets. A message is
 * a kind, which is never 0, and a text of any length.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Ignores errors. The caller learns that the other side is gone when it next receives. */
void top_message_send(int channel, unsigned kind, const char *text);

/* Returns the kind, or 0 if the other side is gone. The caller frees *@text either way. */
unsigned top_message_receive(int channel, char **text);

/* Receives exactly @size bytes that have no header. Returns false if the other side is gone. */
bool top_message_receive_bytes(int channel, void *bytes, size_t size);
