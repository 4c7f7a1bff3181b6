#include "analysis/activity/track.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#include "weft/hash.h"

#define BUFFER_SIZE (512 << 10)
#define CACHE_BITS 7

struct chunk {
	int64_t last_key;
	uint64_t offset;
};

struct cached_chunk {
	uint64_t end; /* The offset of its end, or 0 if the entry is unused. */
	char data[TRACK_CHUNK_SIZE];
};

struct TrackFile {
	int descriptor;
	char *failure;
	uint64_t written;   /* The offset at which @buffer begins. */
	GByteArray *buffer; /* Whole chunks that are not in the file yet. */
	struct cached_chunk *cache;
};

TrackFile *track_file_new(void)
{
	TrackFile *file = g_new(TrackFile, 1);

	*file = (TrackFile){ .descriptor = -1, .buffer = g_byte_array_new() };
	return file;
}

void track_file_free(TrackFile *file)
{
	if (file->descriptor >= 0)
		close(file->descriptor);
	g_byte_array_unref(file->buffer);
	g_free(file->cache);
	g_free(file->failure);
	g_free(file);
}

const char *track_file_failure(const TrackFile *file)
{
	return file->failure;
}

static void create_file(TrackFile *file)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *path = NULL;

	file->cache = g_new0(struct cached_chunk, 1 << CACHE_BITS);
	file->descriptor = g_file_open_tmp("weft-XXXXXX", &path, &error);
	if (error)
		file->failure = g_strdup(error->message);
	else
		g_unlink(path);
}

static void write_buffer(TrackFile *file)
{
	if (!file->cache)
		create_file(file);
	for (size_t done = 0; !file->failure && done < file->buffer->len;) {
		ssize_t size = TEMP_FAILURE_RETRY(write(file->descriptor, file->buffer->data + done,
							file->buffer->len - done));

		if (size < 0)
			file->failure = g_strdup_printf("cannot write to a file in %s: %s",
							g_get_tmp_dir(), g_strerror(errno));
		else
			done += size;
	}
	file->written += file->buffer->len;
	g_byte_array_set_size(file->buffer, 0);
}

uint64_t track_file_write(TrackFile *file, const char *data, size_t size)
{
	if (file->buffer->len + size > BUFFER_SIZE)
		write_buffer(file);
	g_byte_array_append(file->buffer, (const guint8 *)data, size);
	return file->written + file->buffer->len - size;
}

const char *track_file_read(TrackFile *file, uint64_t offset, size_t size)
{
	if (offset >= file->written)
		return (const char *)file->buffer->data + (offset - file->written);

	struct cached_chunk *cached = &file->cache[offset * HASH_MULTIPLIER >> (64 - CACHE_BITS)];

	if (cached->end != offset + size &&
	    pread(file->descriptor, cached->data, size, (off_t)offset) != (ssize_t)size)
		memset(cached->data, 0, size);
	cached->end = offset + size;
	return cached->data;
}

void track_init(Track *track, TrackFile *file, size_t record_size)
{
	*track = (Track){ .file = file, .record_size = record_size };
}

void track_deinit(Track *track)
{
	g_free(track->chunks);
	g_free(track->tail);
	track_init(track, track->file, track->record_size);
}

static size_t records_per_chunk(const Track *track)
{
	return TRACK_CHUNK_SIZE / track->record_size;
}

/* The track must not be empty. */
static size_t last_chunk(const Track *track)
{
	return (track->length - 1) / records_per_chunk(track);
}

static size_t size_of_chunk(const Track *track, size_t chunk)
{
	size_t records = track->length - chunk * records_per_chunk(track);

	return MIN(records, records_per_chunk(track)) * track->record_size;
}

static const char *data_of_chunk(const Track *track, size_t chunk)
{
	if (track->tail && chunk == last_chunk(track))
		return track->tail;
	return track_file_read(track->file, track->chunks[chunk].offset,
			       size_of_chunk(track, chunk));
}

static int64_t key_of(const char *record)
{
	int64_t key;

	memcpy(&key, record, sizeof key);
	return key;
}

void track_flush(Track *track)
{
	if (!track->tail)
		return;

	size_t chunk = last_chunk(track);
	size_t size = size_of_chunk(track, chunk);

	/* The index doubles whenever its length is a power of two. */
	if ((chunk & (chunk - 1)) == 0)
		track->chunks = g_renew(struct chunk, track->chunks, MAX(1, 2 * chunk));
	track->chunks[chunk] = (struct chunk){ key_of(track->tail + size - track->record_size),
					       track_file_write(track->file, track->tail, size) };
	g_clear_pointer(&track->tail, g_free);
	track->tail_capacity = 0;
}

void *track_last(Track *track)
{
	if (!track->length)
		return NULL;

	size_t size = size_of_chunk(track, last_chunk(track));

	if (!track->tail) {
		track->tail = g_memdup2(data_of_chunk(track, last_chunk(track)), size);
		track->tail_capacity = size;
	}
	return track->tail + size - track->record_size;
}

void track_remove_last(Track *track)
{
	if (track_last(track) == track->tail) {
		g_clear_pointer(&track->tail, g_free);
		track->tail_capacity = 0;
	}
	track->length--;
}

void track_append(Track *track, const void *record)
{
	size_t used = track->length % records_per_chunk(track) * track->record_size;

	if (used)
		track_last(track);
	else
		track_flush(track);
	if (used + track->record_size > track->tail_capacity) {
		track->tail_capacity = MIN(TRACK_CHUNK_SIZE, 4 * used + track->record_size);
		track->tail = g_realloc(track->tail, track->tail_capacity);
	}
	memcpy(track->tail + used, record, track->record_size);
	track->length++;
}

bool track_read(const Track *track, size_t index, void *record)
{
	if (index >= track->length)
		return false;
	memcpy(record,
	       data_of_chunk(track, index / records_per_chunk(track)) +
		       index % records_per_chunk(track) * track->record_size,
	       track->record_size);
	return true;
}

/* Returns the first of @count records whose key is above @key, or else @count. */
static size_t search(const void *records, size_t count, size_t record_size, int64_t key)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (key_of((const char *)records + middle * record_size) > key)
			count = middle;
		else
			low = middle + 1;
	}
	return low;
}

size_t track_find(const Track *track, int64_t key)
{
	if (!track->length)
		return 0;

	size_t chunk = search(track->chunks, last_chunk(track), sizeof *track->chunks, key);

	return chunk * records_per_chunk(track) +
	       search(data_of_chunk(track, chunk), size_of_chunk(track, chunk) / track->record_size,
		      track->record_size, key);
}
