#include "cli/top/message.h"

#include <errno.h>
#include <glib.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

void top_message_send(int channel, unsigned kind, const char *text)
{
	uint32_t header[] = { kind, strlen(text) };

	send(channel, header, sizeof header, MSG_NOSIGNAL);
	for (ssize_t count = 0; count >= 0 && *text; text += MAX(count, 0))
		count = TEMP_FAILURE_RETRY(send(channel, text, strlen(text), MSG_NOSIGNAL));
}

bool top_message_receive_bytes(int channel, void *bytes, size_t size)
{
	for (ssize_t count; size; bytes = (char *)bytes + count, size -= count) {
		count = TEMP_FAILURE_RETRY(recv(channel, bytes, size, 0));
		if (count <= 0)
			return false;
	}
	return true;
}

unsigned top_message_receive(int channel, char **text)
{
	uint32_t header[2];

	if (!top_message_receive_bytes(channel, header, sizeof header))
		return 0;
	*text = g_malloc0((size_t)header[1] + 1);
	return top_message_receive_bytes(channel, *text, header[1]) ? header[0] : 0;
}
