/*
 * Builds one program in the ways that people build, and compares the functions, files and lines of
 * every address of its code with llvm-symbolizer's.
 */
#include "analysis/symbols/function-search.h"
#include "analysis/symbols/names/name.h"
#include "tests/fixtures/symbols/fixture.h"

#include <string.h>

typedef struct {
	const char *name;
	const char *compiler;
	const char *flags;
	/* Shell commands. llvm-symbolizer is asked between the two. */
	const char *before;
	const char *after;
} Build;

#define GC "-g -ffunction-sections -Wl,--gc-sections "
#define ZSTD "objcopy --compress-debug-sections=zstd "
#define DETACH "objcopy --only-keep-debug sample sample.debug; strip sample;"

/*
 * Some versions of llvm-symbolizer cannot read zstd, or a package of gcc's units. They are asked
 * before that step, which changes no address.
 */
static const Build builds[] = {
	{ "gcc-bfd", "gcc", "-g -fuse-ld=bfd", "", "" },
	{ "gcc-O0", "gcc", "-g -O0", "", "" },
	{ "gcc-dwarf3", "gcc", "-gdwarf-3 -no-pie", "", "" },
	{ "gcc-g1", "gcc", "-g1", "", "" },
	{ "gcc-lto", "gcc", "-g -flto", "", "" },
	{ "gcc-gc-bfd", "gcc", GC "-fuse-ld=bfd", "", "" },
	{ "gcc-gc-gold", "gcc", GC "-fuse-ld=gold", "", "" },
	{ "gcc-gc-lld", "gcc", GC "-fuse-ld=lld -gdwarf-4", "", "" },
	{ "gcc-zlib", "gcc", "-g -gz=zlib", "", "" },
	{ "gcc-zlib-gnu", "gcc", "-g", "", "objcopy --compress-debug-sections=zlib-gnu sample" },
	{ "gcc-zstd", "gcc", "-g", "", ZSTD "sample" },
	{ "gcc-zstd-detached", "gcc", "-g", "", DETACH ZSTD "sample.debug" },
	{ "gcc-split", "gcc", "-gdwarf-4 -gsplit-dwarf", "", "" },
	{ "gcc-dwp", "gcc", "-gdwarf-4 -gsplit-dwarf", "", "dwp -e sample; rm *.dwo" },
	{ "clang-bfd", "clang", "-g -fuse-ld=bfd", "", "" },
	{ "clang-dwarf64", "clang", "-g -gdwarf64 -fuse-ld=lld", "", "" },
	{ "clang-lines", "clang", "-gline-tables-only", "", "" },
	{ "clang-lto", "clang", "-g -flto -fuse-ld=lld", "", "" },
	{ "clang-thin-lto", "clang", "-g -flto=thin -fuse-ld=lld", "", "" },
	{ "clang-gc-bfd", "clang", GC "-fuse-ld=bfd -gdwarf-4", "", "" },
	{ "clang-gc-gold", "clang", GC "-fuse-ld=gold", "", "" },
	{ "clang-gc-lld", "clang", GC "-fuse-ld=lld", "", "" },
	{ "clang-split", "clang", "-g -gsplit-dwarf", "", "" },
	{ "clang-split-zstd", "clang", "-g -gsplit-dwarf", "", ZSTD "sample;" ZSTD "c.dwo" },
	{ "clang-split-types", "clang", "-g -gsplit-dwarf -fdebug-types-section", "", "" },
	{ "clang-split-single", "clang", "-g -gsplit-dwarf=single", "", "" },
	{ "clang-dwp", "clang", "-g -gsplit-dwarf", "llvm-dwp -e sample -o sample.dwp; rm *.dwo",
	  "" },
	{ "clang-dwp-zlib-detached", "clang", "-g -gsplit-dwarf", "",
	  "llvm-dwp -e sample -o sample.dwp; rm *.dwo;"
	  "objcopy --compress-debug-sections=zlib sample.dwp;" DETACH },
};

static char *commands_for(const Build *build)
{
	return g_strdup_printf(
		"CC='%s -O2 -w -fno-exceptions %s';"
		"$CC -c \"$S/matrix.c\" -o c.o; $CC -c \"$S/matrix.cpp\" -o cxx.o;"
		"$CC c.o cxx.o $PROBE -o sample\n%s\n"
		"nm -S -t d sample | awk '$3 ~ /^[TtWw]$/ && $4 ~ /c_half|choose|shop|^main/ "
		"{ for (i = 0; i < $2; i++) printf \"0x%%x\\n\", $1 + i }' |"
		"llvm-symbolizer --obj=sample --addresses --no-demangle >answers\n%s\n"
		"printf '#!/bin/sh\\ncat answers' >run; chmod +x run",
		build->compiler, build->flags, build->before, build->after);
}

/* Where the debug information has only a bare name, weft finds the scopes in the symbol table. */
static void assert_same_function(const char *symbol, const CodePlace *place)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(256);
	const char *theirs = name_from_symbol(strings, symbol).plain;

	if (!function_name_matches(theirs, place->function, NULL))
		g_assert_cmpstr(place->function, ==, theirs);
}

/* @lines are the address, and then a function and a "file:line:column" for each place. */
static size_t compare_answer(Fixture *fixture, char **lines)
{
	size_t count;
	const CodePlace *places =
		binary_code_at(fixture->binary, g_ascii_strtoull(lines[0], NULL, 16), &count);
	g_autofree char *answer = g_strjoinv(" ", lines);

	/* Discarded code can mislead llvm-symbolizer too, or leave it without a line. */
	if (strstr(answer, "/discarded.c") || g_str_has_suffix(answer, " ??:0:0")) {
		g_assert_nonnull(places[0].function);
		g_assert_cmpstr(places[0].file, !=, "/discarded.c");
		return 0;
	}
	if (g_strv_length(lines) != 1 + 2 * count)
		g_error("weft has %zu places for %s", count, answer);
	for (size_t i = 0; i < count; i++) {
		g_autofree char *position = g_strdup_printf(
			"%s:%u:", places[i].file ? places[i].file : "??", places[i].line);
		g_autofree char *theirs = g_canonicalize_filename(lines[2 + 2 * i], "/");

		if (!g_str_has_prefix(theirs, position))
			g_error("weft has %s for %s", position, answer);
		assert_same_function(lines[1 + 2 * i], &places[i]);
	}
	return count;
}

static void test_build(const void *build)
{
	g_autofree char *commands = commands_for(build);
	g_autoptr(Fixture) fixture = fixture_new(commands);
	g_auto(GStrv) answers = g_strsplit(g_strstrip(fixture->output), "\n\n", -1);
	size_t deepest = 0, compared = 0;

	for (char **answer = answers; *answer; answer++) {
		g_auto(GStrv) lines = g_strsplit(*answer, "\n", -1);
		size_t count = compare_answer(fixture, lines);

		compared += count > 0;
		deepest = MAX(deepest, count);
	}
	/* Agreeing that nothing is known would prove nothing. */
	g_assert_cmpuint(compared, >, 50);
	g_assert_cmpuint(deepest, >=, 3);
	g_assert_cmpuint(binary_debug_paths(fixture->binary)->missing, ==, 0);
}

int main(int argc, char **argv)
{
	fixture_test_init(&argc, &argv);
	for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
		g_autofree char *path = g_strconcat("/matrix/", builds[i].name, NULL);

		g_test_add_data_func(path, &builds[i], test_build);
	}
	return g_test_run();
}
