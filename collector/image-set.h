/*
 * The images that the collector drains. An image is a process between two execs, and has its own
 * arena and drain. The process table decides when an image has ended. This module then gives it a
 * last pass, and frees it.
 */
#pragma once

#include "collector/jit-names.h"
#include "collector/listener.h"
#include "collector/memory-monitor.h"
#include "collector/min-wait.h"
#include "probes/drain/drain.h"
#include "sampler/sampler.h"
#include "session/plan.h"
#include "session/process-monitor.h"

/* The rest of the collector reads the counts directly. */
extern struct image_set {
	const Plan *plan;
	struct tick_converter tick_converter;

	GPtrArray *ended;  /* Images that still need their last pass. */
	GArray *announced; /* The pids of new children, which the process table takes. */

	unsigned count;           /* All images so far, including those that have ended. */
	unsigned unfinished;      /* Those that have not had their last pass. */
	unsigned missed;          /* Images that the collector had no room for. */
	unsigned missed_in_trace; /* How many of those a loss event has reported. */
	uint64_t bytes_emitted;   /* The sum of drain_bytes_emitted() over all images so far. */
	uint64_t growth[GROWTH_CAUSES]; /* The same, by cause. */
	bool has_losses;                /* A finished image has emitted a loss event. */
} image_set;

struct image {
	struct arena *arena;
	struct drain *drain;
	MonitoredProcess *monitored;
	JitNames *jit_names;
	Summarizer *summarizer;  /* It is NULL without --min-wait. */
	SampledProcess *sampled; /* It is NULL once the image has ended. */
	uint64_t still_since;    /* What sampler_still_since() gave before the last pass. */
	MemoryMonitor *memory;   /* It is NULL whenever @sampled is. */
	uint32_t modules_noted;
	pid_t pid; /* 0 if the process is in another pid namespace than the collector. */
	pid_t parent;
	unsigned number; /* The first image of the recording is 1. */
	uint64_t bytes_emitted;

	enum end_reason end_reason;
	uint64_t ended_ticks;
	gint64 fork_deadline_us;
};

void image_set_init(enum clock_source clock, const Plan *plan);

/* Takes over the new image's arena. Returns NULL if the collector has no room for it. */
struct image *image_set_add(const struct new_image *new_image);

/* Runs one pass of the drain. Returns how many nanoseconds may pass until the next. */
uint64_t image_drain(struct image *image);

/* Queues @image, which may be NULL, for its last pass. The caller must not use it again. */
void image_end(struct image *image, enum end_reason reason);

/*
 * Gives the images that have ended their last pass, and frees them. With @await_forks, an image
 * stays queued for a moment if it has forked a child that has not reached the collector yet.
 */
void image_set_finish_ended(bool await_forks);
