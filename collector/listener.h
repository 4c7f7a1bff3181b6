/*
 * The collector's end of weft/handover.h. It receives the arenas of the recording's processes, and
 * rejects any connection that lacks the secret.
 */
#pragma once

#include "analysis/error.h"
#include "weft/clock.h"
#include "weft/handover.h"

typedef struct Listener Listener;

struct new_image {
	pid_t pid; /* As the kernel gives it, in the collector's namespace. */
	/* It is mapped, and safe to access at any offset. NULL if there was no room for it. */
	struct arena *arena;
	struct image_identity identity;
	struct ucred peer;
};

/* Makes @poller, an epoll descriptor, ready whenever listener_next() has work. */
Listener *listener_new(int poller, enum clock_source clock, GError **error);
void listener_free(Listener *listener);

/* Returns the value for HANDOVER_VARIABLE. */
const char *listener_handover(const Listener *listener);

/*
 * Gets the next image that has been handed over, or returns false. It never blocks. The images of
 * one process come in the order in which they ran.
 */
bool listener_next(Listener *listener, struct new_image *new_image);

/* Rejects further greetings. listener_next() still returns those that were sent already. */
void listener_close(Listener *listener);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listener, listener_free)
