/*
 * The collector's end of weft/handover.h. It receives the arenas of the recording's processes, and
 * rejects any connection that lacks the secret.
 */
#pragma once

#include "analysis/error.h"
#include "weft/clock.h"
#include "weft/handover.h"

struct new_image {
	pid_t pid; /* As the kernel gives it, in the collector's namespace. */
	/* It is mapped, and safe to access at any offset. NULL if there was no room for it. */
	struct arena *arena;
	struct image_identity identity;
	struct ucred peer;
	uint32_t extents; /* How many the memfd has room for after the arena. */
};

/*
 * Returns the value for HANDOVER_VARIABLE, or NULL. From then on @poller, an epoll descriptor, is
 * ready whenever listener_next() has work.
 */
char *listener_open(int poller, enum clock_source clock, GError **error);

/* Also listens in the network namespace of the process @pid. */
bool listener_open_near(pid_t pid, GError **error);

/*
 * Gets the next image that has been handed over, or returns false. It never blocks. The images of
 * one process come in the order in which they ran. A process that waits for the collector goes on
 * at the next call.
 */
bool listener_next(struct new_image *new_image);

/* Rejects further greetings. listener_next() still returns those that were sent already. */
void listener_close(void);
