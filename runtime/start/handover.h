/*
 * Creates an arena and hands it to the collector, by the protocol in weft/handover.h. It leaves no
 * descriptor or thread behind.
 */
#pragma once

#include "weft/handover.h"

/* How to reach the collector, and how each side recognizes the other. */
struct handover_collector {
	char name[HANDOVER_NAME_LENGTH];
	char secret[HANDOVER_SECRET_LENGTH];
	uid_t owner;
};

/*
 * Sets the process's identity, and returns a new arena that has been sent to the collector. On
 * failure it returns NULL and sets errno.
 */
struct arena *handover_new_arena(const struct handover_collector *collector);
