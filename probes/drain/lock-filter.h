/*
 * With --min-wait, an image's lock records pass through a filter before they are emitted. The
 * collector supplies it, because it needs the analysis. It holds records back for a while, and so
 * delays the watermark.
 */
#pragma once

#include "probes/drain/drain.h"

/* All times are in nanoseconds. analysis/sums/summarizer.h describes the functions. */
struct lock_filter {
	uint64_t min_wait_ns; /* It is 0 if there is no filter. */
	void (*add)(void *data, int32_t tid, const struct record *record);
	void (*begin_checkpoint)(void *data, uint64_t time);
	void (*list_wait)(void *data, int32_t tid, const struct record *wait);
	uint64_t (*advance)(void *data, uint64_t watermark);
	void (*flush)(void *data, uint64_t time);
	void *data;
};

/* Call it before the first pass. */
void lock_filter_install(struct drain *drain, struct lock_filter filter);

/* The filter's advance() and flush() pass on their output with these three. */
void lock_filter_emit_record(struct drain *drain, int32_t tid, const struct record *record);
void lock_filter_define(struct drain *drain, const struct record *ids);
void lock_filter_emit_sums(struct drain *drain, const uint8_t *bytes, size_t size);

/* The drain calls the rest, which do nothing if there is no filter. */

/* Call it before the epoch's event, so that the records so far stay in the epoch that is ending. */
void lock_filter_end_epoch(struct drain *drain);
void lock_filter_begin_checkpoint(struct drain *drain, uint64_t time);
void lock_filter_list_wait(struct drain *drain, int32_t tid, const struct record *wait);

/* Returns the watermark that the trace may have. The @last pass leaves nothing in the filter. */
uint64_t lock_filter_end_pass(struct drain *drain, uint64_t watermark, bool last);
