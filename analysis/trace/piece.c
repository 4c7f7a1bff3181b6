#include "analysis/trace/piece.h"

#include <fcntl.h>
#include <unistd.h>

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

/* Returns when the oldest packet of a wrapped stream began. Returns 0 for any other file. */
static uint64_t overwritten_until(const char *path)
{
	int file = open(path, O_RDONLY | O_CLOEXEC);
	struct packet packet;

	if (file < 0)
		return 0;

	bool wrapped = read(file, &packet, sizeof packet) == sizeof packet &&
		       packet.magic == PACKET_MAGIC && packet.number > 0;

	close(file);
	return wrapped ? packet.began : 0;
}

/* Each CPU's buffer wraps at its own pace, and a quiet one keeps events from long before. */
uint64_t piece_complete_since(const char *folder)
{
	g_autoptr(GPtrArray) traces = g_ptr_array_new_with_free_func(g_free);
	uint64_t since = 0;

	folder_find_traces(folder, traces);
	for (unsigned i = 0; i < traces->len; i++) {
		g_autoptr(GDir) streams = g_dir_open(traces->pdata[i], 0, NULL);

		for (const char *name; streams && (name = g_dir_read_name(streams));) {
			g_autofree char *path = g_build_filename(traces->pdata[i], name, NULL);
			uint64_t until = overwritten_until(path);

			since = MAX(since, until);
		}
	}
	return since;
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
