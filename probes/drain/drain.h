/*
 * Turns what one process image has written to its arena into weft:* events. It runs in the
 * collector or on the drop-in's thread, allocates nothing, and treats the arena as hostile.
 *
 * The drain cannot see a session rotate or take a snapshot, so it cuts time into epochs. Each
 * repeats the definitions that it uses and has a checkpoint of who holds and who waits: any piece
 * of a trace stands alone from its first epoch on.
 *
 * Rings are drained one after another, so events are not in the order of their times. A watermark
 * promises that nothing earlier follows, which lets a reader sort them in bounded memory.
 */
#pragma once

#include <stdbool.h>

#include "probes/drain/tick-converter.h"
#include "weft/arena.h"

#define DRAIN_INTERVAL_NS (5 * NS_PER_MS)

struct drain;

/* Returns NULL if there is no memory. The identity is copied; the timeline may be shared. */
struct drain *drain_create(struct arena *arena, const struct image_identity *identity,
			   enum backend backend, struct tick_converter *tick_converter);
void drain_destroy(struct drain *drain);

/* Shows each launch to @watch, just before its event. */
void drain_watch_launches(struct drain *drain,
			  void (*on_launch)(const struct arena_launch *launch, void *data),
			  void *data);

/* Shows each module that the image has named to @visit. */
void drain_visit_modules(struct drain *drain,
			 void (*visit)(const struct arena_module *module, const char *path,
				       void *data),
			 void *data);

/* Empties every ring. Returns how many nanoseconds may pass until the next call. */
uint64_t drain_pass(struct drain *drain);

/* A wait for a lock that has passed a limit. Its times are in ticks. */
struct long_wait {
	const struct lock_identity *lock;
	uint64_t began;
	uint64_t until; /* Its end, or the present if it goes on. */
};

/* Shows each wait of over @limit_ns to @watch: in every pass while it lasts, and when it ends. */
void drain_watch_long_waits(struct drain *drain, uint64_t limit_ns,
			    void (*on_launch)(const struct long_wait *wait, void *data),
			    void *data);

/* Ends each epoch after about @bytes of events, if it would otherwise be larger. */
void drain_limit_epochs(struct drain *drain, uint64_t bytes);

/* Roughly how many bytes of events it has emitted. */
uint64_t drain_bytes_emitted(const struct drain *drain);

/* Whether it has emitted a weft:loss event. */
bool drain_has_losses(const struct drain *drain);

/* A session has started, or is being cut: the next pass begins an epoch, and holds nothing back. */
void drain_request_epoch(struct drain *drain);

/* No session was listening for a while, though the drain may not have seen it. */
void drain_note_gap(struct drain *drain);

/*
 * Whether threads seem to be deadlocked, and long enough for the trace on disk to show it. True
 * once for each such set of threads. The analysis has the last word.
 */
bool drain_detect_deadlock(struct drain *drain);

/* A pass that leaves the trace whole if it turns out to be the last. */
void drain_flush(struct drain *drain);

/* The last pass, for an image that ended at @ticks. */
void drain_finish(struct drain *drain, enum end_reason reason, uint64_t ticks);
