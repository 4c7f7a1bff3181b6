/*
 * The drain turns what one process image has written to its arena into weft:* events. It runs in
 * the collector or on the drop-in's thread. It never calls malloc(), and trusts nothing in the
 * arena.
 *
 * The drain cannot see a session rotate or take a snapshot, so it divides time into epochs. Each
 * epoch repeats the definitions that it uses, and begins with a checkpoint of who holds and who
 * waits. So any piece of a trace can be read alone, from its first epoch on.
 *
 * Rings are drained one after another, so events are not in the order of their times. A watermark
 * promises that no earlier event follows, which lets a reader sort them in bounded memory.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "probes/drain/tick-converter.h"
#include "weft/arena.h"

#define DRAIN_INTERVAL_NS (5 * NS_PER_MS)

struct drain;

/* Returns NULL if there is no memory. It copies @identity. Drains may share @tick_converter. */
struct drain *drain_create(struct arena *arena, const struct image_identity *identity,
			   enum backend backend, struct tick_converter *tick_converter);
void drain_destroy(struct drain *drain);

/* Says how many extents the memfd of a shared arena has room for. Without this, it has none. */
void drain_allow_extents(struct drain *drain, uint32_t count);

/* Sets a function to be called for each launch, just before its event is emitted. */
void drain_watch_launches(struct drain *drain,
			  void (*on_launch)(const struct arena_launch *launch, void *data),
			  void *data);

void drain_visit_modules(struct drain *drain,
			 void (*visit)(const struct arena_module *module, const char *path,
				       void *data),
			 void *data);

/* Leaves out the threads for which @is_background is true, because they are not the program's. */
void drain_ignore_threads(struct drain *drain, bool (*is_background)(int32_t tid));

/* Whether the threads' clocks are wanted, and no sampler is reading them from outside. */
bool drain_needs_clocks(const struct drain *drain);

/* How the drain reaches the code and symbols of modules. One of the two functions is set. */
struct module_source {
	int (*open)(const char *path, void *data); /* Returns a descriptor, or -1. */
	ssize_t (*read_memory)(uint64_t address, void *buffer, size_t size);
	void *data;
};

/* Without this call, the drain cannot tell what most futexes are. */
void drain_read_modules_from(struct drain *drain, struct module_source source);

/*
 * Sets a function to be called for each address outside every module, just before a stack or a
 * sample with that address is emitted. It may call drain_name_code().
 */
void drain_watch_generated_code(struct drain *drain,
				void (*on_address)(uint64_t address, void *data), void *data);

/* Emits the name of some generated code. It has to be repeated in each epoch that uses it. */
void drain_name_code(struct drain *drain, uint64_t start, uint64_t size, const char *name);
uint32_t drain_epoch(const struct drain *drain);

/* Has each stack defined again when it is next used. Call it between passes. */
void drain_forget_stacks(struct drain *drain);

/* Makes one pass, which empties every ring. Returns the nanoseconds to wait until the next one. */
uint64_t drain_pass(struct drain *drain);

/* Whether a pass can be left out now, if no thread has run since the last. */
bool drain_may_rest(const struct drain *drain);

/* A wait for a lock that has passed a limit. Its times are in ticks. */
struct long_wait {
	const struct lock_identity *lock;
	uint64_t began;
	uint64_t until; /* Its end, or the current time if it has not ended. */
};

/* Calls @on_long_wait for each wait of over @limit_ns, in every pass and when the wait ends. */
void drain_watch_long_waits(struct drain *drain, uint64_t limit_ns,
			    void (*on_long_wait)(const struct long_wait *wait, void *data),
			    void *data);

struct call_watcher {
	/* Returns the limit in ns for the function at @address in that file, or 0 if it has none.
	 */
	uint64_t (*find_limit)(const char *path, uint64_t address);
	/* It is called when a longer call ends, so that a snapshot can hold all of it. */
	void (*on_long_call)(void);
};

void drain_watch_long_calls(struct drain *drain, struct call_watcher watcher);

/* A pattern of --include or --exclude. */
struct call_pattern {
	const char *text;
	bool excludes;
};

/* Has the drain repeat @patterns in each epoch that has calls. The last one's text is NULL. */
void drain_emit_call_patterns(struct drain *drain, const struct call_pattern *patterns);

struct patch_note;

/* In each pass, the drain emits what @take returns, until that is NULL. */
void drain_emit_patches(struct drain *drain, const struct patch_note *(*take)(void));

/* Ends each epoch after about @bytes of events, if it would otherwise be larger. */
void drain_limit_epochs(struct drain *drain, uint64_t bytes);

/*
 * Makes the drain follow the live heap, for a trace that may lose its start. A summary of the heap
 * then takes at most about @bytes. Call it before the first pass, and again to change the size.
 */
void drain_summarize_heap(struct drain *drain, uint64_t bytes);

/* Returns roughly how many bytes of events the drain has emitted. */
uint64_t drain_bytes_emitted(const struct drain *drain);

/* What makes a trace grow. The definitions of stacks count towards the events that use them. */
enum growth_cause {
	GROWTH_OTHER,
	GROWTH_SHORT_WAITS, /* What the suggested --min-wait would sum up, holds included. */
	GROWTH_OTHER_WAITS,
	GROWTH_ALL_LOCKS,
	GROWTH_EXACT_HEAP,
	GROWTH_SAMPLED_HEAP,
	GROWTH_CALL_TRACE,
	GROWTH_CALL_TALLIES,
	GROWTH_CPU_SAMPLES,
	GROWTH_BLOCKING_CALLS,
	GROWTH_MEMORY,
	GROWTH_CAUSES
};

/* Adds to @bytes roughly how much each cause has emitted since the last call. */
void drain_take_growth(struct drain *drain, uint64_t bytes[GROWTH_CAUSES]);

/* Whether the arena has counted a loss, or was found to be damaged. */
bool drain_has_losses(const struct drain *drain);

/*
 * Makes the next pass begin an epoch and emit everything that is pending. Call it when a session
 * has started, or is about to be cut into pieces.
 */
void drain_request_epoch(struct drain *drain);

/* Tells the drain that no session was listening for a while, which it may not have noticed. */
void drain_note_gap(struct drain *drain);

/*
 * Whether threads seem to have been deadlocked for long enough that the trace on disk shows it.
 * Returns true only once for each such set of threads. It is the analysis that confirms a deadlock.
 */
bool drain_detect_deadlock(struct drain *drain);

/* Makes a pass that leaves the trace complete, in case it turns out to be the last. */
void drain_flush(struct drain *drain);

/* Makes the last pass, for an image that ended at @ticks. */
void drain_finish(struct drain *drain, enum end_reason reason, uint64_t ticks);
