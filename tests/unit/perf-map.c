/* A perf map that grows by random pieces names each address as a plain array would. */
#include "collector/perf-map.h"

#include <glib/gstdio.h>
#include <unistd.h>

#include "analysis/symbols/names/jit-name.h"
#include "tests/unit/seeded.h"

#define ADDRESSES 500
#define LINES 3000

static int open_empty_file(void)
{
	g_autofree char *path = NULL;
	int file = g_file_open_tmp(NULL, &path, NULL);

	g_assert_no_errno(g_unlink(path));
	return file;
}

static void append(PerfMap *map, int file, const char *text, size_t size)
{
	g_assert_cmpint(write(file, text, size), ==, size);
	perf_map_update(map, &(uint32_t){ 0 });
}

static const char *name_at(const PerfMap *map, uint64_t address)
{
	const JitRange *range = perf_map_find(map, address);

	return range ? range->name : NULL;
}

static void test_random_lines(void)
{
	static const char *const nonsense[] = {
		"\n",          "10\n",         "10 20\n",
		"zz 1 name\n", "10 0 empty\n", "ffffffffffffffff 20 wraps\n",
	};
	g_autoptr(GRand) random = seeded_new();
	int file = open_empty_file();
	g_autoptr(PerfMap) map = perf_map_new(file);
	unsigned owners[ADDRESSES] = { 0 };

	for (unsigned line = 1; line <= LINES; line++) {
		unsigned size = 1 + seeded_below(random, 20);
		unsigned start = seeded_below(random, ADDRESSES - size);
		g_autofree char *text = g_strdup_printf(
			line % 2 ? "%s%x %x f %u\n" : "%s0x%016x 0x%08x f %u\r\n",
			nonsense[seeded_below(random, G_N_ELEMENTS(nonsense))], start, size, line);
		size_t cut = seeded_below(random, strlen(text));

		append(map, file, text, cut);
		append(map, file, text + cut, strlen(text) - cut);
		/* A function that is overwritten in part is gone as a whole. */
		for (unsigned at = start; at < start + size; at++) {
			unsigned old = owners[at];

			for (unsigned other = 0; old && other < ADDRESSES; other++)
				owners[other] = owners[other] == old ? 0 : owners[other];
			owners[at] = line;
		}
		for (int probe = 0; probe < 20; probe++) {
			unsigned at = seeded_below(random, ADDRESSES);
			g_autofree char *name = g_strdup_printf("f %u", owners[at]);

			g_assert_cmpstr(name_at(map, at), ==, owners[at] ? name : NULL);
		}
	}
}

static void test_long_lines_and_rewriting(void)
{
	int file = open_empty_file();
	g_autoptr(PerfMap) map = perf_map_new(file);
	g_autofree char *filler = g_strnfill(200000, 'a');
	g_autofree char *text =
		g_strdup_printf("10 1 %.5000s\n20 1 %s\n30 1 last\n", filler, filler);

	append(map, file, text, strlen(text));
	g_assert_cmpuint(strlen(name_at(map, 0x10)), ==, PERF_MAP_NAME_MAX);
	g_assert_null(name_at(map, 0x20));
	g_assert_cmpstr(name_at(map, 0x30), ==, "last");

	g_assert_no_errno(ftruncate(file, lseek(file, 0, SEEK_SET)));
	append(map, file, "30 1 new\n", strlen("30 1 new\n"));
	g_assert_cmpstr(name_at(map, 0x30), ==, "new");
}

static void test_names(void)
{
	static const struct {
		const char *name, *function, *file;
		unsigned line;
		CodeOrigin origin;
	} cases[] = {
		{ "py::Cache.get:/srv/my café.py", "Cache.get", "/srv/my café.py", 0, CODE_SCRIPT },
		{ "py::Thread.run:/usr/lib/python3.12/threading.py", "Thread.run",
		  "/usr/lib/python3.12/threading.py", 0, CODE_RUNTIME },
		{ "JS:*get /srv/my app.js:12:3", "get", "/srv/my app.js", 12, CODE_SCRIPT },
		{ "JS:~ file:///srv/a.mjs:1:1", "(anonymous)", "/srv/a.mjs", 1, CODE_SCRIPT },
		{ "JS:~read node:fs:7:9", "read", "node:fs", 7, CODE_RUNTIME },
		{ "int shop.Cache.get(java.lang.String)", "shop.Cache.get", NULL, 0, CODE_SCRIPT },
		{ "void java.lang.Thread.run()", "java.lang.Thread.run", NULL, 0, CODE_RUNTIME },
		{ "Interpreter", "Interpreter", NULL, 0, CODE_RUNTIME },
		{ "my_kernel", "my_kernel", NULL, 0, CODE_SCRIPT },
	};
	g_autoptr(GStringChunk) strings = g_string_chunk_new(100);

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		CodePlace place = jit_name_parse(strings, cases[i].name);

		g_assert_cmpstr(place.function, ==, cases[i].function);
		g_assert_cmpstr(place.file, ==, cases[i].file);
		g_assert_cmpuint(place.line, ==, cases[i].line);
		g_assert_cmpint(place.origin, ==, cases[i].origin);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/perf-map/random-lines", test_random_lines);
	g_test_add_func("/perf-map/long-lines-and-rewriting", test_long_lines_and_rewriting);
	g_test_add_func("/perf-map/names", test_names);
	return g_test_run();
}
