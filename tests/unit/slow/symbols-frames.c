/* Checks which functions count as a library's or as lock wrappers, and how names are shortened. */
#include "analysis/symbols/lock-wrappers.h"
#include "analysis/symbols/names/short-name.h"
#include "analysis/symbols/names/standard-library.h"
#include "tests/fixtures/symbols/fixture.h"

#include <string.h>

/* The sample is not run: nm prints each function's symbol and address instead. */
#define WRAPPERS_SAMPLE                   \
	" \"$S/wrappers.cpp\" -o sample;" \
	"printf %s \"nm -C sample | sed -E '/clone/d; s/^(\\S+) . ([^(]*).*/\\2 \\1/'\" >run; chmod +x run"

static bool is_wrapper(Fixture *fixture, const char *function)
{
	return lock_wrappers_has(fixture->binary, fixture_address(fixture, function), 0);
}

static void assert_wrappers(Fixture *fixture, const char *functions, bool expected)
{
	g_auto(GStrv) names = g_strsplit(functions, " ", -1);

	for (char **name = names; *name; name++) {
		if (is_wrapper(fixture, *name) != expected)
			g_error("%s is %s for a wrapper", *name, expected ? "not taken" : "taken");
	}
}

static void test_wrappers(const void *compiler)
{
	g_autofree char *build = g_strconcat(compiler, WRAPPERS_SAMPLE, NULL);
	g_autoptr(Fixture) fixture = fixture_new(build);

	assert_wrappers(fixture,
			"Mutex::Mutex Mutex::Lock Mutex::Unlock MutexLock::MutexLock "
			"MutexLock::~MutexLock Gate::shut Semaphore::acquire grab lock_table",
			true);
	assert_wrappers(fixture,
			"Index::Index Index::touch Pool::acquire pass_through flush_and_unlock "
			"keep_lock post check main",
			false);
	/* Only its type shows that a Pool is more than a lock. */
	if (strstr(compiler, "-g "))
		assert_wrappers(fixture, "Pool::begin_batch", false);
}

static void test_standard_library(void)
{
	static const struct {
		CodePlace place;
		bool expected;
	} cases[] = {
		{ { .function = "std::vector<int>::push_back" }, true },
		{ { .function = "core::Engine::run" }, false },
		{ { .function = "allocate", .file = "/opt/include/c++/12/new", .inlined = true },
		  true },
		{ { .function = "app::fill", .file = "/usr/include/c++/12/new" }, false },
		{ { .function = "alloc::raw_vec::finish_grow", .is_rust = true }, true },
		{ { .function = "hashbrown::raw::RawTable<T>::insert", .is_rust = true }, true },
		{ { .function = "<&mut W as core::fmt::Write>::write_str", .is_rust = true },
		  true },
		{ { .function = "<[u8]>::to_vec", .is_rust = true }, true },
		{ { .function = "core::ptr::drop_in_place<app::Table>", .is_rust = true }, true },
		{ { .function = "<app::Table as core::fmt::Debug>::fmt", .is_rust = true }, false },
		{ { .function = "<&app::Table as core::ops::Add>::add", .is_rust = true }, false },
		{ { .function = "<alloc::vec::Vec<T> as app::Store>::put", .is_rust = true },
		  false },
		{ { .function = "allocator::take", .is_rust = true }, false },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		if (standard_library_has(&cases[i].place) != cases[i].expected)
			g_error("%s is misjudged", cases[i].place.function);
	}
}

#define LONG "std::map<std::string, std::function<int (char)>, std::less<std::string> >"

static void test_short_names(void)
{
	static const char *const cases[][2] = {
		{ "Builder<std::pair<long, unsigned long> >::build",
		  "Builder<std::pair<long, unsigned long> >::build" },
		{ "Builder<" LONG " >::build<int>", "Builder<...>::build<int>" },
		{ "Table<" LONG " >::operator<<", "Table<...>::operator<<" },
		{ "operator< <" LONG " >", "operator< <...>" },
		{ "<app::Table<fn() -> " LONG "> as Drop>::drop",
		  "<app::Table<...> as Drop>::drop" },
		{ "unclosed<" LONG, "unclosed<...>" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *name = short_name(cases[i][0]);

		g_assert_cmpstr(name, ==, cases[i][1]);
	}

	g_autoptr(GString) endless = g_string_new(NULL);

	for (int i = 0; i < 1000; i++)
		g_string_append(endless, "é::");

	g_autofree char *cut = short_name(g_string_append(endless, "run")->str);

	g_assert_true(g_utf8_validate(cut, -1, NULL));
	g_assert_cmpint(g_utf8_strlen(cut, -1), <=, 100);
	g_assert_true(g_str_has_suffix(cut, "::run"));
}

int main(int argc, char **argv)
{
	fixture_test_init(&argc, &argv);
	g_test_add_data_func("/frames/wrappers/gcc-O2", "g++ -g -O2", test_wrappers);
	g_test_add_data_func("/frames/wrappers/gcc-O0", "g++ -g -O0", test_wrappers);
	g_test_add_data_func("/frames/wrappers/gcc-symbols", "g++ -O2 -fno-plt", test_wrappers);
	g_test_add_data_func("/frames/wrappers/clang-O2", "clang++ -g -O2", test_wrappers);
	g_test_add_data_func("/frames/wrappers/clang-lines", "clang++ -gline-tables-only",
			     test_wrappers);
	g_test_add_func("/frames/standard-library", test_standard_library);
	g_test_add_func("/frames/short-names", test_short_names);
	return g_test_run();
}
