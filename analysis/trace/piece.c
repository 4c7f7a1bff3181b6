#include "analysis/trace/piece.h"

#include <fcntl.h>
#include <unistd.h>

#include "analysis/for-each.h"
#include "analysis/trace/folder.h"
#include "analysis/trace/marker.h"
#include "analysis/trace/packet.h"

#define GROUP "piece"

bool piece_write(const char *folder, Piece piece)
{
	g_autofree char *path = g_build_filename(folder, PIECE_NAME, NULL);
	g_autoptr(GKeyFile) file = g_key_file_new();

	g_key_file_set_uint64(file, GROUP, "since", piece.since);
	g_key_file_set_uint64(file, GROUP, "until", piece.until);
	g_key_file_set_uint64(file, GROUP, "renewed", piece.renewed);

	g_autofree char *text = g_key_file_to_data(file, NULL, NULL);

	return g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
}

bool piece_read(const char *folder, Piece *piece)
{
	g_autofree char *path = g_build_filename(folder, PIECE_NAME, NULL);
	g_autoptr(GKeyFile) file = g_key_file_new();

	if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
	    !g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, NULL))
		return false;
	piece->since = g_key_file_get_uint64(file, GROUP, "since", NULL);
	piece->until = g_key_file_get_uint64(file, GROUP, "until", NULL);
	piece->renewed = g_key_file_get_uint64(file, GROUP, "renewed", NULL);
	return piece->until > piece->since;
}

bool piece_write_trouble(const char *folder, const char *trouble)
{
	if (!trouble)
		return true;

	g_autofree char *path = g_build_filename(folder, MARKER_NAME, NULL);
	int marker = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
	bool written = marker >= 0 && marker_write(marker, "", trouble);

	if (marker >= 0)
		close(marker);
	return written;
}

/* The oldest packet of one CPU's stream, which may lie in several files. */
struct stream_start {
	uint64_t stream;
	uint32_t stream_class;
	uint64_t number;
	uint64_t began;
};

static void note_first_packet(GArray *starts, const char *path)
{
	int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct packet packet;

	if (file < 0)
		return;

	bool is_stream =
		read(file, &packet, sizeof packet) == sizeof packet && packet.magic == PACKET_MAGIC;

	close(file);
	if (!is_stream)
		return;

	struct stream_start found = { packet.stream, packet.stream_class, packet.number,
				      packet.began };

	for_each_element(struct stream_start *, start, starts) {
		if (start->stream != found.stream || start->stream_class != found.stream_class)
			continue;
		if (found.number < start->number)
			*start = found;
		return;
	}
	g_array_append_val(starts, found);
}

/* Each CPU's buffer wraps at its own pace, and a quiet one keeps events from long before. */
uint64_t piece_complete_since(const char *folder)
{
	g_autoptr(GPtrArray) traces = g_ptr_array_new_with_free_func(g_free);
	uint64_t since = 0;

	folder_find_traces(folder, traces);
	for_each_item(const char *, trace, traces) {
		g_autoptr(GDir) files = g_dir_open(trace, 0, NULL);
		g_autoptr(GArray) starts = g_array_new(false, false, sizeof(struct stream_start));

		for (const char *name; files && (name = g_dir_read_name(files));) {
			g_autofree char *path = g_build_filename(trace, name, NULL);

			note_first_packet(starts, path);
		}
		for_each_element(const struct stream_start *, start, starts)
			since = MAX(since, start->number ? start->began : 0);
	}
	return since;
}

RelayPiece piece_on_relay(const char *trace)
{
	g_autoptr(GDir) files = g_dir_open(trace, 0, NULL);

	for (const char *name; files && (name = g_dir_read_name(files));) {
		if (g_str_has_prefix(name, PIECE_RING_CHANNEL "_"))
			return RELAY_PIECE_RING;
		if (g_str_has_prefix(name, PIECE_SNAPSHOT_CHANNEL "_"))
			return RELAY_PIECE_SNAPSHOT;
	}
	return RELAY_PIECE_NONE;
}

/*
 * A name ends in a rising number. The times in it are local and can go back, so they cannot sort.
 */
static uint64_t number_of(const char *path)
{
	return g_ascii_strtoull(strrchr(path, '-') + 1, NULL, 10);
}

static int compare_numbers(const void *first, const void *second)
{
	uint64_t a = number_of(*(char *const *)first);
	uint64_t b = number_of(*(char *const *)second);

	return (a > b) - (a < b);
}

bool piece_has_name(const char *name)
{
	/* A name has a time, then a second time or the snapshot's reason, and then the number. */
	return g_pattern_match_simple("????????T??????*-*-*", name) &&
	       strspn(name, G_CSET_DIGITS) == 8 &&
	       g_ascii_string_to_unsigned(strrchr(name, '-') + 1, 10, 0, UINT64_MAX, NULL, NULL);
}

GPtrArray *piece_list(const char *recording, const char *kind)
{
	g_autofree char *parent = g_build_filename(recording, kind, NULL);
	g_autoptr(GDir) folder = g_dir_open(parent, 0, NULL);
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);

	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		if (piece_has_name(name))
			g_ptr_array_add(paths, g_build_filename(parent, name, NULL));
	}
	g_ptr_array_sort(paths, compare_numbers);
	return paths;
}

uint64_t piece_last_number(const char *recording, const char *kind)
{
	g_autoptr(GPtrArray) paths = piece_list(recording, kind);

	return paths->len ? number_of(paths->pdata[paths->len - 1]) : 0;
}
