/* Checks the names and lines of sample programs, as each compiler and linker builds them. */
#include "analysis/symbols/elf/range-map.h"
#include "analysis/symbols/names/name.h"
#include "tests/fixtures/symbols/fixture.h"

#include <string.h>

#define C_SAMPLE " \"$S/sample.c\" \"$S/twin.c\" $PROBE -o sample"
#define CXX_SAMPLE " \"$S/sample.cpp\" $PROBE -o sample"
#define CALLS_SAMPLE " -O2 \"$S/calls.c\" $PROBE -o sample"
#define RUST_SAMPLE " -g -O \"$S/sample.rs\" -C link-args=\"$PROBE\" -o sample"

typedef struct {
	const char *name;
	const char *commands;
} Build;

static const Build c_builds[] = {
	{ "gcc-O0", "gcc -g" C_SAMPLE },
	{ "gcc-O2", "gcc -g -O2" C_SAMPLE },
	{ "gcc-dwarf4-no-pie", "gcc -gdwarf-4 -O2 -fno-pie -no-pie" C_SAMPLE },
	{ "gcc-lto", "gcc -g -O2 -flto" C_SAMPLE },
	{ "gcc-compressed", "gcc -g -gz -O2" C_SAMPLE },
	{ "gcc-split-dwarf", "gcc -g -gsplit-dwarf -O2" C_SAMPLE },
	{ "gcc-split-dwarf4", "gcc -gdwarf-4 -gsplit-dwarf -O2" C_SAMPLE },
	{ "gcc-library", "gcc -g -O2 -shared -fPIC" C_SAMPLE "; gcc ./sample $PROBE -o run" },
	{ "gcc-relative", "mkdir src; cp \"$S\"/*.[ch] src; S=src; gcc -g -O2" C_SAMPLE },
	{ "clang-O0", "clang -g" C_SAMPLE },
	{ "clang-O2", "clang -g -O2" C_SAMPLE },
	{ "clang-dwarf4-no-pie", "clang -gdwarf-4 -O2 -fno-pie -no-pie" C_SAMPLE },
	{ "clang-sections", "clang -g -O2 -ffunction-sections -Wl,--gc-sections" C_SAMPLE },
	{ "clang-split-dwarf", "clang -g -gsplit-dwarf -O2 -c \"$S/sample.c\" \"$S/twin.c\";"
			       "clang sample.o twin.o $PROBE -o sample" },
	{ "clang-relative", "cp \"$S\"/*.[ch] .; S=.; clang -g -O2" C_SAMPLE },
};

static const Build cxx_builds[] = {
	{ "gcc-O0", "g++ -g" CXX_SAMPLE },
	{ "gcc-O2", "g++ -g -O2" CXX_SAMPLE },
	{ "gcc-dwarf4-type-units", "g++ -gdwarf-4 -fdebug-types-section -O2" CXX_SAMPLE },
	{ "gcc-lto", "g++ -g -O2 -flto" CXX_SAMPLE },
	{ "clang-O0", "clang++ -g" CXX_SAMPLE },
	{ "clang-O2", "clang++ -g -O2" CXX_SAMPLE },
};

static const Build rust_builds[] = {
	/* Newer compilers default to v0, and count the choice of the old scheme as unstable. */
	{ "legacy",
	  "RUSTC_BOOTSTRAP=1 /usr/bin/rustc -Z unstable-options -C symbol-mangling-version=legacy" RUST_SAMPLE },
	{ "v0", "/usr/bin/rustc -C symbol-mangling-version=v0" RUST_SAMPLE },
};

static const Build call_builds[] = {
	{ "lazy", "gcc -Wl,-z,lazy" CALLS_SAMPLE },
	{ "now", "gcc -Wl,-z,now" CALLS_SAMPLE },
	{ "no-pie", "gcc -fno-pie -no-pie" CALLS_SAMPLE },
	{ "no-plt", "gcc -fno-plt" CALLS_SAMPLE },
	{ "stripped", "clang -s" CALLS_SAMPLE },
#ifdef __x86_64__
	{ "ibt", "gcc -fcf-protection -Wl,-z,ibtplt" CALLS_SAMPLE },
#endif
};

static bool same_function(Fixture *fixture, const char *first, const char *second)
{
	return binary_same_function(fixture->binary, fixture_address(fixture, first),
				    fixture_address(fixture, second));
}

static void assert_functions_told_apart(Fixture *fixture)
{
	g_assert_true(same_function(fixture, "chain", "after-chain"));
	g_assert_true(same_function(fixture, "hot", "cold"));
	g_assert_true(same_function(fixture, "twin-cold", "twin-hot"));
	g_assert_false(same_function(fixture, "hot", "twin-cold"));
	g_assert_false(same_function(fixture, "twin-hot", "cold"));
	g_assert_false(same_function(fixture, "chain", "cloned"));
	g_assert_false(same_function(fixture, "zeroed", "zeroed"));
}

static void test_c(const void *commands)
{
	g_autoptr(Fixture) fixture = fixture_new(commands);

	g_assert_cmpint(binary_state(fixture->binary), ==, BINARY_DEBUG_INFO);
	assert_code(fixture, "chain", "leaf @leaf < middle @middle < outer @outer");
	assert_code(fixture, "after-chain", "outer @after-chain");
	assert_code(fixture, "cloned", "cloned @cloned");
	assert_code(fixture, "cold", "split @cold");
	assert_code(fixture, "twin-cold", "split @twin-cold");
	assert_code(fixture, "zeroed", "?");
	assert_data(fixture, "initialised", "initialised+0 @initialised");
	assert_data(fixture, "zeroed", "zeroed[10]+0 @zeroed");
	assert_data(fixture, "record", "record.lock+0 @record");
	assert_data(fixture, "calls", "calls+0 @calls");
	assert_data(fixture, "chain", "?");
	assert_functions_told_apart(fixture);

	/* Link-time optimisation does away with the alias. */
	if (!strstr(commands, "-flto"))
		assert_code(fixture, "alias", "public_name @alias");
}

static void assert_signature(Fixture *fixture, const char *label, const char *signature)
{
	g_assert_cmpstr(fixture_place(fixture, label)->signature, ==, signature);
}

static void test_cxx(const void *commands)
{
	g_autoptr(Fixture) fixture = fixture_new(commands);

	assert_code(fixture, "add-int", "shop::Cart::add @add-int");
	assert_code(fixture, "add-text", "shop::Cart::add @add-text");
	assert_code(fixture, "template", "shop::twice<int> @template");
	assert_code(fixture, "local", "shop::checkout::Local::run @local");
	assert_code(fixture, "hidden",
		    "shop::hidden @hidden < shop::(anonymous namespace)::unnamed @unnamed");
	assert_signature(fixture, "add-int", "shop::Cart::add(int) const");
	assert_signature(fixture, "add-text", "shop::Cart::add(char const*)");
	assert_signature(fixture, "template", "shop::twice<int>(int)");
	assert_signature(fixture, "hidden", "shop::hidden(shop::Cart const*, int&)");
	assert_data(fixture, "total", "shop::Cart::add::total+0 @total");

	/* clang records only where a static member was declared. */
	const char *count = fixture_data(fixture, "count");
	if (!strstr(commands, "clang") ||
	    !g_str_equal(count, "shop::Cart::count+0 @count-declared"))
		g_assert_cmpstr(count, ==, "shop::Cart::count+0 @count");

	/* Each compiler has its own name for the class of a lambda. */
	g_autoptr(GRegex) closure = g_regex_new("\\{lambda[^}]*\\}|\\$_0", 0, 0, NULL);
	g_autofree char *lambda =
		g_regex_replace(closure, fixture_code(fixture, "lambda"), -1, 0, "L", 0, NULL);

	g_assert_cmpstr(lambda, ==,
			"shop::checkout::L::operator() @lambda < shop::checkout @checkout");
	g_assert_true(
		g_str_has_suffix(fixture_place(fixture, "lambda")->signature, "()(int) const"));
}

static void test_rust(const void *commands)
{
	g_autoptr(Fixture) fixture = fixture_new(commands);

	assert_code(fixture, "chain",
		    strstr(commands, "=v0")
			    ? "sample::shop::leaf @leaf < <sample::shop::Cart>::add @add"
			    : "sample::shop::leaf @leaf < sample::shop::Cart::add @add");
	assert_data(fixture, "stock", "sample::shop::STOCK+3 @stock");
}

static const char *callee(Fixture *fixture, const char *label)
{
	return binary_imported_callee(fixture->binary, fixture_address(fixture, label) + 1);
}

static void test_imported_callee(const void *commands)
{
	g_autoptr(Fixture) fixture = fixture_new(commands);

#ifdef __x86_64__
	g_assert_cmpstr(callee(fixture, "direct"), ==, "probe");
	g_assert_cmpstr(callee(fixture, "address-taken"), ==, "probe_rarely");
#endif
	g_assert_null(callee(fixture, "tail-called"));
	g_assert_null(callee(fixture, "pointer"));
	g_assert_null(binary_imported_callee(fixture->binary, 0));
	g_assert_null(binary_imported_callee(fixture->binary, UINT64_MAX));
}

static void test_symbols_only(void)
{
	g_autoptr(Fixture) fixture = fixture_new("gcc -O2" C_SAMPLE);

	g_assert_cmpint(binary_state(fixture->binary), ==, BINARY_SYMBOLS_ONLY);
	assert_code(fixture, "chain", "outer");
	assert_code(fixture, "cloned", "cloned");
	assert_code(fixture, "cold", "split");
	assert_code(fixture, "alias", "public_name");
	assert_data(fixture, "calls", "calls+0");
	assert_data(fixture, "record", "record+24");
	assert_functions_told_apart(fixture);
	g_assert_cmpuint(fixture_place(fixture, "chain")->offset, ==,
			 fixture_address(fixture, "chain") - fixture_address(fixture, "outer"));

	g_assert_true(binary_defines(fixture->binary, "outer"));
	g_assert_true(binary_defines(fixture->binary, "__internal_name"));
	g_assert_false(binary_defines(fixture->binary, "probe"));
	g_assert_false(binary_defines(fixture->binary, "initialised"));
}

static void test_stripped(void)
{
	g_autoptr(Fixture) fixture = fixture_new("gcc -s -rdynamic" C_SAMPLE);

	/* The static function follows the exported one. */
	g_assert_cmpuint(fixture_address(fixture, "cloned"), >, fixture_address(fixture, "outer"));
	assert_code(fixture, "chain", "outer");
	assert_code(fixture, "cloned", "?");
	assert_data(fixture, "initialised", "initialised+0");
	assert_data(fixture, "zeroed", "?");
	g_assert_false(same_function(fixture, "chain", "cloned"));
}

static void test_versions(void)
{
	g_autoptr(Fixture) fixture = fixture_new(
		"echo 'V1 {};' >versions;"
		"echo '__asm__(\".symver outer, old@V1\");' | cat \"$S/sample.c\" - >versioned.c;"
		"gcc -shared -fPIC -I\"$S\" versioned.c \"$S/twin.c\" $PROBE "
		"-Wl,--version-script=versions -o sample; gcc ./sample $PROBE -o run");

	g_assert_true(binary_defines(fixture->binary, "old"));
	assert_code(fixture, "chain", "outer");
}

/* The linker moves the lines of a function that it discards to address zero, over real code. */
static void test_discarded_code(void)
{
	g_autoptr(Fixture) fixture = fixture_new(
		"{ cat \"$S/sample.c\"; echo 'void unused(void) {'; seq -f 'sink = %g;' 2000;"
		"echo '}'; } >large.c;"
		"gcc -g -ffunction-sections -Wl,--gc-sections -I\"$S\" large.c \"$S/twin.c\" "
		"$PROBE -o sample");

	assert_code(fixture, "cloned", "cloned @cloned");
	assert_code(fixture, "twin-cold", "split @twin-cold");
}

static void test_names(void)
{
	static const char *const cases[][2] = {
		{ "work.constprop.0.isra.0.cold", "work" },
		{ "work.llvm.123456", "work" },
		{ "main.serve", "main.serve" },
		{ "_ZN1a1bEi.part.0", "a::b" },
		{ "_Z4nameB5cxx11v", "name" },
		{ "_ZZ1fiENKUlvE_clEv", "f::{lambda()#1}::operator()" },
		{ "_ZZNK1AclEPFviEE1x", "A::operator()::x" },
		{ "_ZN1a1b17h0123456789abcdefE.llvm.42", "a::b" },
		{ "_RNvCs1234_1a1b.llvm.42", "a::b" },
		{ "_Znonsense", "_Znonsense" },
		{ "caf\xe9", "caf\xef\xbf\xbd" },
	};
	GStringChunk *strings = g_string_chunk_new(256);

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		g_assert_cmpstr(name_from_symbol(strings, cases[i][0]).plain, ==, cases[i][1]);

	/* Each parameter is a pair of the one before, so the signature would take gigabytes. */
	g_autoptr(GString) symbol = g_string_new("_Z1f1PIiiE");
	for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUV"; *digit; digit++)
		g_string_append_printf(symbol, "S_IS%c_S%c_E", *digit, *digit);
	g_assert_cmpstr(name_from_symbol(strings, symbol->str).signature, ==, "f");
	g_string_chunk_free(strings);
}

static void test_overlapping_ranges(void)
{
	const char *expected = "..aabbccca..d.";
	g_autoptr(GString) actual = g_string_new(NULL);
	RangeMap *map = range_map_new();

	range_map_add(map, 12, 13, "d");
	range_map_add(map, 2, 10, "a");
	range_map_add(map, 6, 9, "c");
	range_map_add(map, 4, 7, "b");
	range_map_add(map, 4, 7, "second of its extent");
	range_map_add(map, 11, 1, "backward");
	for (size_t address = 0; expected[address]; address++) {
		const char *found = range_map_find(map, address);

		g_string_append(actual, found ? found : ".");
	}
	g_assert_cmpstr(actual->str, ==, expected);
	range_map_free(map);
}

static void add_builds(const char *group, const Build *builds, size_t count, GTestDataFunc test)
{
	for (size_t i = 0; i < count; i++) {
		g_autofree char *path = g_strdup_printf("/symbols/%s/%s", group, builds[i].name);

		g_test_add_data_func(path, builds[i].commands, test);
	}
}

int main(int argc, char **argv)
{
	fixture_test_init(&argc, &argv);
	add_builds("c", c_builds, G_N_ELEMENTS(c_builds), test_c);
	add_builds("cxx", cxx_builds, G_N_ELEMENTS(cxx_builds), test_cxx);
	add_builds("rust", rust_builds, G_N_ELEMENTS(rust_builds), test_rust);
	add_builds("imported-callee", call_builds, G_N_ELEMENTS(call_builds), test_imported_callee);
	g_test_add_func("/symbols/symbol-table-stands-in-for-dwarf", test_symbols_only);
	g_test_add_func("/symbols/nearest-export-is-not-a-name", test_stripped);
	g_test_add_func("/symbols/versions-are-dropped", test_versions);
	g_test_add_func("/symbols/discarded-code-lends-no-lines", test_discarded_code);
	g_test_add_func("/symbols/names-are-cleaned", test_names);
	g_test_add_func("/symbols/innermost-range-wins", test_overlapping_ranges);
	return g_test_run();
}
