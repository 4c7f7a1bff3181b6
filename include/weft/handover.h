/*
 * The protocol by which a process hands its arena to the collector. The process connects to an
 * abstract socket, sends one greeting together with a sealed memfd, and closes both descriptors.
 * There is no answer. With --events, the process first waits for the collector to close the
 * connection, which it does once the session takes the process's own events.
 *
 * Anyone can see the socket's name. The secret is only in the environment, so other users'
 * processes cannot join the recording. The process checks the collector's uid, so it never greets
 * an impostor that has taken over the name of a dead collector.
 */
#pragma once

#include <fcntl.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "weft/arena.h"

/*
 * Its value is NAME:SECRET:UID:CLOCK-SOURCE:SECCOMP-FILTERS:WAKER-TABLE, then :NUMBER for each
 * setting, and then HANDOVER_NO_CHOICE. A process may put its pid in that; see
 * runtime/start/ptracer.h.
 */
#define HANDOVER_VARIABLE "WEFT_RECORDING"
#define HANDOVER_NO_CHOICE ":0000000000"

#define HANDOVER_NAME_LENGTH 21
#define HANDOVER_SECRET_LENGTH 32
#define HANDOVER_SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)

struct greeting {
	uint64_t magic;
	char secret[HANDOVER_SECRET_LENGTH];
	struct image_identity identity;
	uint32_t wants_patches; /* No arena comes with it, and weft/patch.h says what follows. */
};

static inline socklen_t handover_address(struct sockaddr_un *address, const char *name)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	memcpy(address->sun_path + 1, name, HANDOVER_NAME_LENGTH);
	return offsetof(struct sockaddr_un, sun_path) + 1 + HANDOVER_NAME_LENGTH;
}

/*
 * Returns the number of seccomp filters, given the text of /proc/PID/status. Linux before 5.9 shows
 * only the seccomp mode, which is enough to tell whether there are any filters.
 */
static inline unsigned long handover_count_filters(const char *status)
{
	const char *line = strstr(status, "\nSeccomp_filters:");

	if (!line)
		line = strstr(status, "\nSeccomp:");
	return line ? strtoul(strchr(line, ':') + 1, NULL, 10) : 0;
}
