/* Checks the names of locks inside variables, against the expressions that gave their addresses. */
#include "tests/fixtures/symbols/fixture.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

#define C_LOCKS " \"$S/locks.c\" $PROBE -o sample"
#define CXX_LOCKS(compiler)                                                            \
	compiler " -std=c++17 -DSECOND_UNIT -c \"$S/locks.cpp\" -o second.o;" compiler \
		 " -std=c++17 -c \"$S/locks.cpp\"; g++ locks.o second.o $PROBE -o sample"

static const char *const builds[][2] = {
	{ "c/gcc", "gcc -gdwarf-5" C_LOCKS },
	{ "c/gcc-dwarf4", "gcc -gdwarf-4 -O2" C_LOCKS },
	{ "c/gcc-lto", "gcc -g -O2 -flto" C_LOCKS },
	{ "c/clang", "clang -gdwarf-5 -O2" C_LOCKS },
	{ "c/clang-dwarf4", "clang -gdwarf-4" C_LOCKS },
	{ "cxx/gcc", CXX_LOCKS("g++ -gdwarf-5 -O2") },
	{ "cxx/gcc-dwarf4", CXX_LOCKS("g++ -gdwarf-4") },
	{ "cxx/gcc-type-units", CXX_LOCKS("g++ -gdwarf-4 -fdebug-types-section") },
	{ "cxx/gcc-split-dwarf", CXX_LOCKS("g++ -g -gsplit-dwarf") },
	{ "cxx/clang", CXX_LOCKS("clang++ -gdwarf-5 -O2") },
	{ "cxx/clang-dwarf4", CXX_LOCKS("clang++ -gdwarf-4") },
};

static DataPlace place_at(Fixture *fixture, uint64_t address)
{
	DataPlace place;

	g_assert_true(binary_data_at(fixture->binary, address, &place));
	return place;
}

static void test_labels(const void *commands)
{
	g_autoptr(Fixture) fixture = fixture_new(commands);
	g_autoptr(GRegex) index = g_regex_new("\\[\\d+\\]", 0, 0, NULL);
	g_auto(GStrv) lines = g_strsplit(fixture->output, "\n", -1);

	g_assert_cmpuint(g_strv_length(lines), >, 10);
	for (char **line = lines + 1; **line; line++) {
		g_autofree char *label = g_strndup(*line, strcspn(*line, " "));
		g_auto(GStrv) parts = g_strsplit(label, "+", 2);
		g_autofree char *pattern = g_regex_replace(index, parts[0], -1, 0, "[*]", 0, NULL);
		DataPlace place = place_at(fixture, fixture_address(fixture, label));

		g_assert_cmpstr(place.name, ==, parts[0]);
		g_assert_cmpstr(place.pattern, ==, pattern);
		g_assert_cmpuint(place.offset, ==,
				 parts[1] ? g_ascii_strtoull(parts[1], NULL, 10) : 0);
	}
}

static void test_no_dwarf(void)
{
	g_autoptr(Fixture) fixture = fixture_new("gcc" C_LOCKS);
	DataPlace place = place_at(fixture, fixture_address(fixture, "cache.readers"));

	g_assert_cmpstr(place.name, ==, "cache");
	g_assert_cmpstr(place.pattern, ==, "cache");
	g_assert_cmpuint(place.offset, ==, sizeof(pthread_mutex_t) + 8);
}

static void test_large_array(void)
{
	g_autoptr(Fixture) fixture = fixture_new("gcc -g" C_LOCKS);
	uint64_t start = fixture_address(fixture, "stripes[0]");

	for (unsigned i = 0; i < 100000; i++) {
		g_autofree char *name = g_strdup_printf("stripes[%u]", i);

		g_assert_cmpstr(place_at(fixture, start + i * sizeof(pthread_mutex_t)).name, ==,
				name);
	}
}

/* There are 2^40 ways down to the integer. */
static void test_nested_unions(void)
{
	g_autoptr(Fixture) fixture = fixture_new(
		"{ echo '#include \"probe.h\"'; echo 'typedef int U0;'; for i in $(seq 20); do "
		"echo \"typedef union { U$((i - 1)) a, b, c, d; } U$i;\"; done;"
		"echo 'extern U20 deep; int main(void) { probe_data(\"deep\", &deep); } U20 deep;';"
		"} >deep.c; clang -g -I\"$S\" deep.c $PROBE -o sample");

	g_assert_cmpstr(place_at(fixture, fixture_address(fixture, "deep")).name, ==,
			"deep.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a");
}

static void test_corrupt_types(void)
{
	static const char *const labels[] = { "cache.inner", "grid[1][2].guard",
					      "padded[1].live.lock", "flexible.locks[1]" };
	g_autoptr(Fixture) fixture = fixture_new("gcc -g" C_LOCKS "; objcopy --dump-section "
						 ".debug_info=info sample copy");
	g_autofree char *info_path = g_build_filename(fixture->folder, "info", NULL);
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autofree char *original = NULL;
	g_autofree char *info = NULL;
	size_t size, info_size;

	g_assert_true(g_file_get_contents(fixture->path, &original, &size, NULL));
	g_assert_true(g_file_get_contents(info_path, &info, &info_size, NULL));

	const char *section = memmem(original, size, info, info_size);
	g_assert_nonnull(section);
	for (int round = 0; round < (g_test_thorough() ? 100000 : 2000); round++) {
		g_autofree char *bytes = g_memdup2(original, size);
		g_autoptr(Symbols) symbols = symbols_new();

		for (int i = 0; i <= round % 16; i++)
			bytes[section - original + g_rand_int_range(random, 0, info_size)] =
				g_rand_int(random);
		g_assert_no_errno(unlink(fixture->path));
		g_assert_true(g_file_set_contents_full(fixture->path, bytes, size,
						       G_FILE_SET_CONTENTS_NONE, 0600, NULL));
		for (size_t i = 0; i < G_N_ELEMENTS(labels); i++) {
			DataPlace place;

			g_assert_true(binary_data_at(symbols_binary(symbols, fixture->path, ""),
						     fixture_address(fixture, labels[i]), &place));
			g_assert_true(g_utf8_validate(place.name, -1, NULL));
			g_assert_true(g_utf8_validate(place.pattern, -1, NULL));
		}
	}
}

int main(int argc, char **argv)
{
	fixture_test_init(&argc, &argv);
	for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
		g_autofree char *path = g_strconcat("/symbols/members/", builds[i][0], NULL);

		g_test_add_data_func(path, builds[i][1], test_labels);
	}
	g_test_add_func("/symbols/members/no-dwarf-leaves-an-offset", test_no_dwarf);
	g_test_add_func("/symbols/members/every-element-is-named", test_large_array);
	g_test_add_func("/symbols/members/nested-unions-end", test_nested_unions);
	g_test_add_func("/symbols/members/corrupt-types-are-survived", test_corrupt_types);
	return g_test_run();
}
