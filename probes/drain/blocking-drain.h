/* The drain's state for wrapped blocking calls, and for the objects that threads wait for. */
#pragma once

#include "probes/drain/tick-converter.h"
#include "weft/arena.h"

#define OBJECT_CACHE_SIZE 1024

struct drain;

extern const struct drain_subject blocking_drain;

struct drain_blocking {
	uint32_t last_object_id;
	uint32_t checkpoint_epoch; /* When the open calls were last emitted. */
	uint64_t checkpoint_time;
	/* A name that has been pushed out gets a new id, so no id ever changes its meaning. */
	struct known_object {
		uint64_t hash;
		uint32_t id;
		uint32_t defined_epoch;
	} objects[OBJECT_CACHE_SIZE];
	struct anchor last_start[ARENA_THREADS]; /* That of each slot's last call. */
};

/* Returns the id of the weft:object with this name, which it defines once in each epoch, or 0. */
uint32_t objects_ensure(struct drain *drain, const char *name);
