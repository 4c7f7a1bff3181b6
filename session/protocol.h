/*
 * What `weft record` and its collector say to each other, over a packet socket that is the
 * collector's standard input. A message is one of these letters, and then text.
 *
 * Either removes the session if the other dies. The end of the socket means MESSAGE_DETACH.
 */
#pragma once

#include <errno.h>
#include <glib.h>
#include <string.h>
#include <sys/socket.h>

/* The user's standard error, in the collector. Its own is closed to LTTng's chatter. */
#define COLLECTOR_NOTICE_FD 3

enum message_kind {
	/* From the collector. */
	MESSAGE_READY = 'r',   /* With the value of HANDOVER_VARIABLE. */
	MESSAGE_WAITING = 'w', /* With the number of processes left; repeated every second. */
	MESSAGE_DONE = 'd',    /* With the number of images recorded. */
	MESSAGE_FAILED = 'f',  /* With the reason. */
	MESSAGE_GAPS =
		'g', /* Just before MESSAGE_DONE, with what the trace itself says that it lacks. */

	/* To the collector. */
	MESSAGE_PROGRAM_ENDED = 'e', /* With the signal, if any. Finish after its descendants. */
	MESSAGE_SIGNAL =
		'k', /* With a signal for the processes that the program has left behind. */
	MESSAGE_TARGET_KILLED = 'c', /* With the signal that has ended a drop-in process. */
	MESSAGE_DETACH = 'x',        /* Finish now. */

	/* Questions through control.h. Each gets MESSAGE_DONE or MESSAGE_FAILED. */
	MESSAGE_SNAPSHOT = 's',  /* Answered with its folder; a second line says what it lacks. */
	MESSAGE_LIST_PIDS = 'p', /* Answered with the pids that emit its events, between spaces. */
};

struct message {
	char kind; /* 0 if the other side is gone. */
	char text[1024];
};

static inline void protocol_send(int channel, enum message_kind kind, const char *text)
{
	struct message message = { .kind = kind };

	g_strlcpy(message.text, text, sizeof message.text);
	send(channel, &message, sizeof message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static inline struct message protocol_receive(int channel)
{
	struct message message;
	ssize_t size = recv(channel, &message, sizeof message, 0);

	/* That the other side left something unread is reported ahead of its last words. */
	if (size < 0 && errno == ECONNRESET)
		size = recv(channel, &message, sizeof message, 0);
	if (size != sizeof message)
		return (struct message){ 0 };
	message.text[sizeof message.text - 1] = '\0';
	return message;
}
