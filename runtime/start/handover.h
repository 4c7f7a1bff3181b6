/* Hands a new arena to the collector (see weft/handover.h), leaving no descriptor or thread. */
#pragma once

#include "weft/handover.h"

/* How to reach the collector, and how each side recognizes the other. */
struct handover_collector {
	char name[HANDOVER_NAME_LENGTH];
	char secret[HANDOVER_SECRET_LENGTH];
	uid_t owner;
};

/* Returns a socket on which to go on as weft/patch.h describes, or -1. */
int handover_ask_for_patches(const struct handover_collector *collector);

/* This also sets the process's identity. On failure it returns NULL and sets errno. */
struct arena *handover_new_arena(const struct handover_collector *collector);

/* Whether the collector has stopped listening. It is signal-safe, and no cancellation point. */
bool handover_is_refused(const struct handover_collector *collector);
