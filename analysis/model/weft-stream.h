/* What the reader of weft:* events shares between its files. */
#pragma once

#include "analysis/model/launches.h"
#include "analysis/model/shared-locks.h"
#include "analysis/model/weft-reader.h"

struct image_key {
	uint64_t id;
	const char *host;
};

/* The events of one image. */
struct stream {
	struct image_key key;
	Image *image;
	Order *order;
	enum way_in way;
	uint64_t began;
	uint64_t latest;
	uint64_t executing_since; /* If it has called exec, and not said that it failed. */
	uint32_t sequence;
	uint32_t epoch;
	uint32_t executable;
	bool starts_mid_epoch; /* With lock records whose checkpoint is in an earlier piece. */
	bool described;
	bool ended;
};

/* The event being read, with the fields that all have. */
struct reading {
	WeftReader *reader;
	struct stream *stream;
	const Event *event;
	uint64_t time;
	int32_t tid;
};

typedef void Handler(const struct reading *reading);

struct WeftReader {
	Profile *profile;
	Gaps *gaps;
	Launches *launches;
	GHashTable *handlers; /* By event name. */
	GHashTable *streams;
	GHashTable *shared; /* By host. */
};

/* The trace has something of this image at @time. */
static inline void stream_cover(struct stream *stream, uint64_t time)
{
	stream->latest = MAX(stream->latest, time);
	if (time < stream->began) {
		stream->began = time;
		image_begin(stream->image, time);
	}
}

/* lock-events.c */

Handler lock_events_wait, lock_events_wait_end, lock_events_block, lock_events_stall;
Handler lock_events_waiting, lock_events_held, lock_events_tally, lock_events_order,
	lock_events_all;
