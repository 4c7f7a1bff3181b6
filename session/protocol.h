/*
 * The messages between `weft record` and its collector. They go over a packet socket, which is the
 * collector's standard input. Each message is a letter for its kind, followed by text.
 *
 * If either process dies, the other removes the session. The collector takes the end of the socket
 * for MESSAGE_DETACH.
 */
#pragma once

#include <errno.h>
#include <glib.h>
#include <sys/socket.h>

/*
 * The collector has the user's standard error as this descriptor. Its own standard error is
 * /dev/null, so that the user does not see LTTng's messages.
 */
#define COLLECTOR_NOTICE_FD 3

enum message_kind {
	/* The collector sends these. Each comment says what the text is. */
	MESSAGE_READY = 'r',     /* The value of HANDOVER_VARIABLE. */
	MESSAGE_WAITING = 'w',   /* The number of processes left. It is sent every second. */
	MESSAGE_DONE = 'd',      /* The number of images recorded. */
	MESSAGE_FAILED = 'f',    /* The reason. */
	MESSAGE_GAPS = 'g',      /* The gaps that the trace reports. MESSAGE_DONE follows. */
	MESSAGE_UNMATCHED = 'u', /* The patterns that named no function. MESSAGE_DONE follows. */

	/* `weft record` sends these. The text of the first three is a signal's number. */
	MESSAGE_PROGRAM_ENDED = 'e', /* Finish after the descendants. The signal may be 0. */
	MESSAGE_SIGNAL = 'k',        /* Pass the signal on to the processes that are left. */
	MESSAGE_TARGET_KILLED = 'c', /* The signal has killed a drop-in process. */
	MESSAGE_DETACH = 'x',        /* Finish now. */

	/* Their text is a pid. The reply is MESSAGE_READY, with the reason if the request failed.
	 */
	MESSAGE_LISTEN = 'n',  /* Take arenas from that process's network namespace too. */
	MESSAGE_WATCH = 'o',   /* Record that process from outside alone. */
	MESSAGE_PREPARE = 'a', /* Plan its patches. MESSAGE_WAITING may come before the reply. */

	/* These requests come through control.h. The reply is MESSAGE_DONE or MESSAGE_FAILED. */
	MESSAGE_SNAPSHOT = 's',  /* The reply has the folder, and on a second line its gaps. */
	MESSAGE_LIST_PIDS = 'p', /* The reply has the pids that emit events, between spaces. */
};

struct message {
	char kind; /* 0 if the other side is gone. */
	char text[1024];
};

G_GNUC_PRINTF(3, 4)
static inline void protocol_send(int channel, enum message_kind kind, const char *format, ...)
{
	struct message message = { .kind = kind };
	va_list arguments;

	va_start(arguments, format);
	g_vsnprintf(message.text, sizeof message.text, format, arguments);
	va_end(arguments);
	send(channel, &message, sizeof message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static inline struct message protocol_receive(int channel)
{
	struct message message;
	ssize_t size = recv(channel, &message, sizeof message, 0);

	/* If the other side closed with messages unread, that error comes before its last ones. */
	if (size < 0 && errno == ECONNRESET)
		size = recv(channel, &message, sizeof message, 0);
	if (size != sizeof message)
		return (struct message){ 0 };
	message.text[sizeof message.text - 1] = '\0';
	return message;
}
