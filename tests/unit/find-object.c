/* The search that stands in for _dl_find_object() with glibc 2.34, checked against dladdr1(). */
#include "unwind/find-object.h"

#include <stdatomic.h>

#include "tests/unit/seeded.h"

#define UNLOADS 300

static char *plugins[2];

static void assert_agrees(const void *address)
{
	struct dl_find_object ours;
	struct dl_find_object glibcs;
	struct link_map *map = NULL;
	Dl_info info;
	bool is_in_object = dladdr1(address, &info, (void **)&map, RTLD_DL_LINKMAP);

	g_assert_cmpint(find_object_in_list(address, &ours), ==, is_in_object ? 0 : -1);
	if (!is_in_object)
		return;
	g_assert_true(ours.dlfo_link_map == map);
	g_assert_true(ours.dlfo_map_start == info.dli_fbase);
	g_assert_true(address < ours.dlfo_map_end);
	if (_dl_find_object && _dl_find_object((void *)address, &glibcs) == 0)
		g_assert_true(ours.dlfo_eh_frame == glibcs.dlfo_eh_frame);
}

static int try_segments(struct dl_phdr_info *object, size_t size, void *random)
{
	(void)size;
	for (const ElfW(Phdr) *segment = object->dlpi_phdr;
	     segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
		const char *start = (const char *)object->dlpi_addr + segment->p_vaddr;

		if (segment->p_type != PT_LOAD)
			continue;
		assert_agrees(start);
		assert_agrees(start + seeded_below(random, segment->p_memsz));
		assert_agrees(start + segment->p_memsz - 1);
	}
	return 0;
}

static void test_every_segment(void)
{
	g_autoptr(GRand) random = seeded_new();
	void *plugin = dlopen(plugins[0], RTLD_LAZY);

	g_assert_nonnull(plugin);
	dl_iterate_phdr(try_segments, random);
	dlclose(plugin);
}

static void test_outside_objects(void)
{
	void *block = g_malloc(1);
	void *plugin = dlopen(plugins[0], RTLD_LAZY);
	void *function = dlsym(plugin, "plugin_call");
	struct dl_find_object object;

	g_assert_cmpint(find_object_in_list(function, &object), ==, 0);
	dlclose(plugin);
	g_assert_cmpint(find_object_in_list(function, &object), ==, -1);
	g_assert_cmpint(find_object_in_list(block, &object), ==, -1);
	g_assert_cmpint(find_object_in_list(__builtin_frame_address(0), &object), ==, -1);
	g_assert_cmpint(find_object_in_list(NULL, &object), ==, -1);
	g_free(block);
}

static void *load_and_unload(void *done)
{
	for (int i = 0; i < UNLOADS; i++) {
		void *handles[] = { dlopen(plugins[0], RTLD_LAZY), dlopen(plugins[1], RTLD_LAZY) };

		dlclose(handles[i % 2]);
		dlclose(handles[1 - i % 2]);
	}
	*(atomic_bool *)done = true;
	return NULL;
}

static void test_during_unloads(void)
{
	atomic_bool done = false;
	GThread *thread = g_thread_new("loader", load_and_unload, &done);
	struct dl_find_object object;

	while (!done) {
		g_assert_cmpint(find_object_in_list(__builtin_frame_address(0), &object), ==, -1);
		g_assert_cmpint(find_object_in_list(g_free, &object), ==, 0);
	}
	g_thread_join(thread);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	plugins[0] =
		g_test_build_filename(G_TEST_BUILT, "../fixtures/.libs/unwind-narrow.so", NULL);
	plugins[1] = g_test_build_filename(G_TEST_BUILT, "../fixtures/.libs/unwind-wide.so", NULL);
	g_test_add_func("/find-object/every-segment", test_every_segment);
	g_test_add_func("/find-object/outside-objects", test_outside_objects);
	g_test_add_func("/find-object/during-unloads", test_during_unloads);
	return g_test_run();
}
