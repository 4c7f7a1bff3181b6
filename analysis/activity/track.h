/*
 * A track is an array of records that lives in a temporary file, so that its length costs almost no
 * memory. Any number of tracks share one file, in which each has chunks of its own.
 *
 * A record begins with an int64_t key, which never decreases along the track. The file is made only
 * once the tracks outgrow a buffer, and has no name.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define TRACK_CHUNK_SIZE 4096

typedef struct TrackFile TrackFile;

typedef struct {
	TrackFile *file;
	size_t length;
	struct chunk *chunks; /* Where the records that are not in @tail lie in the file. */
	char *tail;           /* The records of the last chunk, while it is being filled. */
	uint32_t record_size;
	uint32_t tail_capacity;
} Track;

TrackFile *track_file_new(void);
void track_file_free(TrackFile *file);

/* Returns why the file could not be written, or NULL. Records that were lost read as zeroes. */
const char *track_file_failure(const TrackFile *file);

/* Adds at most TRACK_CHUNK_SIZE bytes that belong to no track, and returns their offset. */
uint64_t track_file_write(TrackFile *file, const char *data, size_t size);

/* Reads what one call has written. The result is valid until the next call on the file. */
const char *track_file_read(TrackFile *file, uint64_t offset, size_t size);

void track_init(Track *track, TrackFile *file, size_t record_size);
void track_deinit(Track *track);

void track_append(Track *track, const void *record);

/* Returns the last record for the caller to change, or NULL. It is valid until the next call. */
void *track_last(Track *track);
void track_remove_last(Track *track);

/* Frees the track's buffer. It can still be appended to. */
void track_flush(Track *track);

/* Copies a record. Returns false if @index is past the end. */
bool track_read(const Track *track, size_t index, void *record);

/* Returns the index of the first record whose key is above @key, or else the length. */
size_t track_find(const Track *track, int64_t key);
