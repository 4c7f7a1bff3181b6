#include "collector/stream-files.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "analysis/for-each.h"
#include "analysis/trace/folder.h"
#include "analysis/trace/packet.h"
#include "os/descriptor.h"

#define PAGE 4096
#define VERIFY_TIMEOUT_US (3 * G_USEC_PER_SEC)
#define METADATA "metadata"

/* A stream's file is named after its channel, and then its CPU. */
#define WEFT_PREFIX "weft_"
#define APPLICATION_PREFIX "application_"

/* This leaves out the first event, which an empty packet need not have. */
#define HEADER_SIZE offsetof(struct packet, cpu_and_first_event)

/* A run of consecutive packets in one file. */
struct span {
	uint64_t offset;
	uint64_t size;
	unsigned count;
	uint64_t stream; /* It tells apart both the channels and the CPUs. */
	uint64_t ended;
	bool is_last; /* Nothing follows them in the file. */
};

static uint64_t in_pages(uint64_t size)
{
	return (size + PAGE - 1) / PAGE * PAGE;
}

uint64_t stream_files_disk_usage(const char *path)
{
	g_autoptr(FolderWalk) tree = folder_walk(path);
	uint64_t size = 0;

	for (const FTSENT *entry; tree && (entry = fts_read(tree));) {
		if (entry->fts_info == FTS_F || entry->fts_info == FTS_D)
			size += in_pages(entry->fts_statp->st_size);
	}
	return size;
}

static bool is_stream_of(const FTSENT *entry, const char *prefix)
{
	return entry->fts_info == FTS_F && g_str_has_prefix(entry->fts_name, prefix) &&
	       !g_str_has_suffix(entry->fts_name, ".idx");
}

static bool is_stream(const FTSENT *entry)
{
	return is_stream_of(entry, WEFT_PREFIX) || is_stream_of(entry, APPLICATION_PREFIX);
}

static bool is_metadata(const FTSENT *entry)
{
	return entry->fts_info == FTS_F && g_str_equal(entry->fts_name, METADATA);
}

static int open_file(const char *path)
{
	return open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
}

/* Fails unless a complete packet begins at the offset @at of a file of @size bytes. */
static bool read_header(int file, uint64_t at, uint64_t size, struct packet *packet)
{
	return pread(file, packet, HEADER_SIZE, (off_t)at) == HEADER_SIZE &&
	       packet->magic == PACKET_MAGIC && packet->packet_bits / 8 >= HEADER_SIZE &&
	       packet->packet_bits / 8 <= size - at;
}

/* Finds the complete packets that end after @since and no later than @until. */
static struct span find_span(const FTSENT *entry, uint64_t since, uint64_t until,
			     gint64 deadline_us)
{
	g_auto(Descriptor) file = open_file(entry->fts_path);
	uint64_t size = entry->fts_statp->st_size;
	struct span span = { 0 };
	struct packet packet;
	uint64_t at = 0;

	while (at < size && g_get_monotonic_time() < deadline_us &&
	       read_header(file, at, size, &packet) && packet.ended <= until) {
		at += packet.packet_bits / 8;
		if (packet.ended <= since)
			span.offset = at;
		else
			span.count++;
		span.stream = (uint64_t)packet.stream_class << 32 | packet.stream;
		span.ended = packet.ended;
	}
	span.size = at - span.offset;
	span.is_last = at == size;
	return span;
}

bool stream_files_verify(const char *folder, uint64_t until, GError **error)
{
	gint64 deadline_us = g_get_monotonic_time() + VERIFY_TIMEOUT_US;
	g_autoptr(FolderWalk) tree = folder_walk(folder);
	bool has_metadata = false;
	uint64_t ended = 0;

	for (const FTSENT *entry; tree && (entry = fts_read(tree));) {
		has_metadata |= is_metadata(entry) && entry->fts_statp->st_size > 0;
		if (!is_stream(entry))
			continue;

		struct span span = find_span(entry, 0, UINT64_MAX, deadline_us);

		if (g_get_monotonic_time() >= deadline_us)
			return true;
		if (!span.is_last)
			return fail(error, "LTTng could not write all of it");
		if (is_stream_of(entry, WEFT_PREFIX))
			ended = MAX(ended, span.ended);
	}
	if (!has_metadata || !ended)
		return fail(error, "nothing that can be read reached the disk");
	return ended >= until || fail(error, "its end did not reach the disk");
}

/* Returns what a stream's files have in common, whichever chunk they are in. */
static char *name_stream(const FTSENT *entry)
{
	const FTSENT *bits = entry->fts_parent;
	unsigned long cpu = strtoul(entry->fts_name + strlen(APPLICATION_PREFIX), NULL, 10);

	return g_strdup_printf("%s/%s/%lu", bits->fts_level > 0 ? bits->fts_parent->fts_name : "",
			       bits->fts_name, cpu);
}

bool stream_files_have_stuck_buffer(const char *folder, uint64_t until)
{
	gint64 deadline_us = g_get_monotonic_time() + VERIFY_TIMEOUT_US;
	g_autoptr(GHashTable) reaches =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(FolderWalk) tree = folder_walk(folder);

	for (const FTSENT *entry; tree && (entry = fts_read(tree));) {
		char *name = is_stream_of(entry, APPLICATION_PREFIX) ? name_stream(entry) : NULL;

		if (!name)
			continue;

		bool is_whole = g_hash_table_lookup(reaches, name) ||
				find_span(entry, 0, UINT64_MAX, deadline_us).ended >= until;

		g_hash_table_insert(reaches, name, GINT_TO_POINTER(is_whole));
		if (g_get_monotonic_time() >= deadline_us)
			return false;
	}
	for_each_value(const void *, is_whole, reaches) {
		if (!is_whole)
			return true;
	}
	return false;
}

struct stream_file {
	char *path;
	struct span span;
};

static int compare_ends(const void *first, const void *second)
{
	uint64_t a = ((const struct stream_file *)first)->span.ended;
	uint64_t b = ((const struct stream_file *)second)->span.ended;

	return (a > b) - (a < b);
}

/* Returns the disk space that this frees. */
static uint64_t remove_with_index(const char *path)
{
	g_autofree char *folder = g_path_get_dirname(path);
	g_autofree char *index = g_strconcat(folder, "/index", strrchr(path, '/'), ".idx", NULL);
	uint64_t size = stream_files_disk_usage(path) + stream_files_disk_usage(index);

	unlink(path);
	unlink(index);
	return size;
}

uint64_t stream_files_trim(const char *folder, uint64_t bytes)
{
	g_autoptr(GArray) list = g_array_new(false, false, sizeof(struct stream_file));
	g_autoptr(GStringChunk) paths = g_string_chunk_new(PAGE);
	g_autoptr(FolderWalk) tree = folder_walk(folder);
	uint64_t freed = 0;
	uint64_t since = 0;

	for (const FTSENT *entry; tree && (entry = fts_read(tree));) {
		if (!is_stream(entry))
			continue;

		struct stream_file file = { g_string_chunk_insert(paths, entry->fts_path),
					    find_span(entry, 0, UINT64_MAX, G_MAXINT64) };

		if (file.span.count)
			g_array_append_val(list, file);
	}
	g_array_sort(list, compare_ends);

	const struct stream_file *files = (const struct stream_file *)list->data;

	for (unsigned i = 0; i < list->len && freed < bytes; i++) {
		unsigned next = i + 1;

		while (next < list->len && files[next].span.stream != files[i].span.stream)
			next++;
		/* This is its stream's newest file, which LTTng may still be writing. */
		if (next == list->len)
			continue;
		freed += remove_with_index(files[i].path);
		since = files[i].span.ended + 1;
	}
	return since;
}

static bool copy_span(const char *from, const char *to, struct span span)
{
	g_autofree char *folder = g_path_get_dirname(to);
	g_auto(Descriptor) source = g_mkdir_with_parents(folder, 0700) == 0 ? open_file(from) : -1;
	int target = source < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	off_t at = (off_t)span.offset;
	off_t end = (off_t)(span.offset + span.size);

	while (target >= 0 && at < end && sendfile(target, source, &at, end - at) > 0)
		;
	return target >= 0 && close(target) == 0 && at == end;
}

bool stream_files_extract(const char *from, const char *to, uint64_t since, uint64_t until,
			  unsigned *count)
{
	g_autoptr(FolderWalk) tree = folder_walk(from);

	*count = 0;
	for (const FTSENT *entry; tree && (entry = fts_read(tree));) {
		if (!is_stream(entry) && !is_metadata(entry))
			continue;

		g_autofree char *target = g_strconcat(to, entry->fts_path + strlen(from), NULL);
		struct span span = is_stream(entry)
					   ? find_span(entry, since, until, G_MAXINT64)
					   : (struct span){ .size = entry->fts_statp->st_size };

		if (span.size && !copy_span(entry->fts_path, target, span))
			return false;
		if (span.is_last)
			remove_with_index(entry->fts_path);
		else if (is_stream(entry) && until == UINT64_MAX)
			return false;
		*count += span.count;
	}
	return tree != NULL;
}

/* Returns the offset of the last packet that follows a gap and began by @moment, or else 0. */
static uint64_t find_last_gap(const FTSENT *entry, uint64_t moment)
{
	g_auto(Descriptor) file = open_file(entry->fts_path);
	uint64_t size = entry->fts_statp->st_size;
	uint64_t expected = 0;
	uint64_t offset = 0;
	struct packet packet;

	for (uint64_t at = 0; read_header(file, at, size, &packet) && packet.began <= moment;
	     at += packet.packet_bits / 8) {
		if (packet.number != expected)
			offset = at;
		expected = packet.number + 1;
	}
	return offset;
}

void stream_files_trim_to_last_gap(const char *folder, uint64_t moment)
{
	g_autoptr(FolderWalk) tree = folder_walk(folder);
	g_autofree char *copy = g_build_filename(folder, ".trimmed", NULL);

	for (const FTSENT *entry; tree && (entry = fts_read(tree));) {
		uint64_t offset = is_stream(entry) ? find_last_gap(entry, moment) : 0;

		if (!offset)
			continue;

		struct span span = { .offset = offset, .size = entry->fts_statp->st_size - offset };

		/* If this fails, the gap remains, and the report states it. */
		if (!copy_span(entry->fts_path, copy, span) || rename(copy, entry->fts_path) != 0)
			unlink(copy);
	}
}
