/* The collector's end of weft/handover.h: lets in the recording's processes, and nobody else. */
#pragma once

#include "analysis/error.h"
#include "weft/clock.h"
#include "weft/handover.h"

typedef struct Listener Listener;

struct new_image {
	pid_t pid; /* As the kernel gives it, in the collector's namespace. */
	struct arena
		*arena; /* Mapped, and safe to touch anywhere. NULL if we had no room for it. */
	struct image_identity identity;
	struct ucred peer;
};

/* Makes @poller, an epoll descriptor, ready whenever listener_next() has work. */
Listener *listener_new(int poller, enum clock_source clock, GError **error);
void listener_free(Listener *listener);

/* The value for HANDOVER_VARIABLE. */
const char *listener_handover(const Listener *listener);

/* Never blocks. The images of one process come in the order in which they ran. */
bool listener_next(Listener *listener, struct new_image *new_image);

/* Turns away any further process. Those that have greeted already still come from listener_next().
 */
void listener_close(Listener *listener);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listener, listener_free)
