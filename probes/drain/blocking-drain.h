/* The drain's state for wrapped blocking calls, and for the objects that threads wait for. */
#pragma once

#include "probes/drain/tick-converter.h"
#include "weft/arena.h"
#include "weft/wakers.h"

#define OBJECT_CACHE_SIZE 1024

struct drain;

extern const struct drain_subject blocking_drain;

struct drain_blocking {
	struct waker_table *wakers; /* It is NULL in the drop-in. */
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

/* Gives the drain the recording's table of wakers, which may be NULL. */
void blocking_drain_use_wakers(struct drain *drain, struct waker_table *table);

/* Returns what waker_table_last_user() does, or nobody if @key is 0 or there is no table. */
struct waker blocking_drain_last_user(struct drain *drain, uint64_t key);

/* Returns the id of the weft:object with this name, which it defines once in each epoch, or 0. */
uint32_t objects_ensure(struct drain *drain, const char *name);
