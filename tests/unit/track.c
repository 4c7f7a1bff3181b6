/* Tracks, against plain arrays that get the same changes. */
#include "analysis/activity/track.h"

#include <string.h>

#include "tests/unit/seeded.h"

#define TRACKS 7
#define CHANGES 200000

struct item {
	int64_t key;
	uint64_t values[4];
};

static size_t find_in_model(const GArray *model, int64_t key)
{
	size_t index = model->len;

	while (index && g_array_index(model, struct item, index - 1).key > key)
		index--;
	return index;
}

static void compare_at(const Track *track, const GArray *model, size_t index)
{
	struct item item;

	g_assert_cmpint(track_read(track, index, &item), ==, index < model->len);
	if (index < model->len)
		g_assert_cmpmem(&item, sizeof item, &g_array_index(model, struct item, index),
				sizeof item);
}

static void change(GRand *random, Track *track, GArray *model)
{
	struct item *last = model->len ? &g_array_index(model, struct item, model->len - 1) : NULL;
	int64_t key = last ? last->key : 0;
	unsigned choice = seeded_below(random, 100);

	if (choice < 70 || !last) {
		struct item item = { key + seeded_below(random, 3), { seeded_number(random) } };

		track_append(track, &item);
		g_array_append_val(model, item);
	} else if (choice < 80) {
		track_remove_last(track);
		g_array_set_size(model, model->len - 1);
	} else if (choice < 88) {
		((struct item *)track_last(track))->values[3] = last->values[3] = choice;
	} else if (choice < 89) {
		track_flush(track);
	} else if (choice < 95) {
		compare_at(track, model, seeded_below(random, model->len + 2));
	} else {
		key -= seeded_below(random, 500);
		g_assert_cmpuint(track_find(track, key), ==, find_in_model(model, key));
	}
}

static void test_like_arrays(void)
{
	g_autoptr(GRand) random = seeded_new();
	TrackFile *file = track_file_new();
	GArray *models[TRACKS];
	Track tracks[TRACKS];

	for (int i = 0; i < TRACKS; i++) {
		track_init(&tracks[i], file, sizeof(struct item));
		models[i] = g_array_new(false, false, sizeof(struct item));
	}
	for (int round = 0; round < CHANGES; round++) {
		unsigned i = seeded_below(random, TRACKS);

		change(random, &tracks[i], models[i]);
		g_assert_cmpuint(tracks[i].tail_capacity, <=, 4096);
	}
	for (int i = 0; i < TRACKS; i++) {
		g_assert_cmpuint(track_find(&tracks[i], -1), ==, 0);
		for (size_t index = 0; index <= models[i]->len; index++)
			compare_at(&tracks[i], models[i], index);
		track_deinit(&tracks[i]);
		g_array_unref(models[i]);
	}
	g_assert_null(track_file_failure(file));
	track_file_free(file);
}

static void test_without_a_folder(void)
{
	if (!g_test_subprocess()) {
		g_setenv("TMPDIR", "/no/such/folder", true);
		g_test_trap_subprocess(NULL, 0, 0);
		g_unsetenv("TMPDIR");
		g_test_trap_assert_passed();
		return;
	}

	TrackFile *file = track_file_new();
	struct item item = { 1, { 1 } };
	Track track;

	track_init(&track, file, sizeof item);
	for (int i = 0; i < 1000; i++)
		track_append(&track, &item);
	g_assert_null(track_file_failure(file));
	for (int i = 0; i < 100000; i++)
		track_append(&track, &item);
	g_assert_nonnull(strstr(track_file_failure(file), "/no/such/folder"));
	g_assert_true(track_read(&track, 0, &item));
	g_assert_cmpint(item.key, ==, 0);
	track_deinit(&track);
	track_file_free(file);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/track/behaves-like-an-array", test_like_arrays);
	g_test_add_func("/track/says-when-its-file-cannot-be-made", test_without_a_folder);
	return g_test_run();
}
