/* What the reader of weft:* events shares between its files. */
#pragma once

#include "analysis/bypass/blind-spots.h"
#include "analysis/load/launches.h"
#include "analysis/load/weft-reader.h"
#include "analysis/profile/subject.h"
#include "analysis/subjects/locks/shared-locks.h"
#include "weft/block.h"

struct image_key {
	uint64_t id;
	const char *host;
};

/* The events of one image. */
struct stream {
	struct image_key key;
	Image *image;
	ReorderBuffer *order;
	enum backend way;
	uint64_t began;
	uint64_t latest;
	uint64_t executing_since; /* If it has called exec, and not said that it failed. */
	/* In the drop-in, threads emit some events themselves, and the drain only counts them. */
	uint64_t unnumbered_read;
	uint64_t unnumbered_before; /* Those that this trace is not expected to have. */
	uint64_t listening_since;   /* If not 0, @unnumbered_before is not known yet. */
	uint32_t sequence;
	uint32_t epoch;
	uint32_t executable;
	bool starts_mid_epoch; /* With lock records whose checkpoint is in an earlier piece. */
	bool described;
	bool has_watermark; /* So the drain has finished a pass. */
	bool locks_on;      /* Each of these in some epoch. */
	bool locks_off;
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

struct WeftReader {
	Profile *profile;
	Gaps *gaps;
	Launches *launches;
	BlindSpots *blind_spots;
	GHashTable *handlers; /* By event name. */
	GHashTable *streams;
	GHashTable *shared; /* By host. */
	Examples without_locks;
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

/*
 * Fills @block from the event's size and words. Fails, and counts the event as missing, if they
 * disagree.
 */
bool reading_block(const struct reading *reading, struct block *block);

/* The event makes no sense, so what it had is missing. */
void reading_reject(const struct reading *reading);

extern const NamedHandler lock_events[];
