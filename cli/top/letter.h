/* What the processes of `weft top` send each other on a stream: a kind, and text of any length. */
#pragma once

#include <errno.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>
#include <unistd.h>

static inline void letter_send(int channel, unsigned kind, const char *text)
{
	uint32_t head[] = { kind, strlen(text) };

	send(channel, head, sizeof head, MSG_NOSIGNAL);
	for (ssize_t count = 0; count >= 0 && *text; text += MAX(count, 0))
		count = TEMP_FAILURE_RETRY(send(channel, text, strlen(text), MSG_NOSIGNAL));
}

static inline bool letter_receive_bytes(int channel, void *bytes, size_t size)
{
	for (ssize_t count; size; bytes = (char *)bytes + count, size -= count) {
		count = TEMP_FAILURE_RETRY(recv(channel, bytes, size, 0));
		if (count <= 0)
			return false;
	}
	return true;
}

/* Returns the kind, or 0 if the other side is gone. The caller frees *@text either way. */
static inline unsigned letter_receive(int channel, char **text)
{
	uint32_t head[2];

	if (!letter_receive_bytes(channel, head, sizeof head))
		return 0;
	*text = g_malloc0((size_t)head[1] + 1);
	return letter_receive_bytes(channel, *text, head[1]) ? head[0] : 0;
}
