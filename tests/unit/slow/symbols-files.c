/* Checks which files are trusted, and that a bad one yields unknowns and nothing worse. */
#include "tests/fixtures/symbols/fixture.h"

#include <unistd.h>

#define SOURCES " \"$S/sample.c\" \"$S/twin.c\" $PROBE -o sample;"
#define BUILD_ID "00112233445566778899aabbccddeeff"
#define BUILD "gcc -g -O2 -Wl,--build-id=0x" BUILD_ID SOURCES
#define DETACH                                                                   \
	"objcopy --only-keep-debug --compress-debug-sections sample sample.dbg;" \
	"objcopy --strip-all --add-gnu-debuglink=sample.dbg sample;"
#define CHAIN "leaf @leaf < middle @middle < outer @outer"

static void assert_nothing_known(Fixture *fixture, BinaryState state)
{
	g_assert_cmpint(binary_state(fixture->binary), ==, state);
	assert_code(fixture, "chain", "?");
	assert_data(fixture, "record", "?");
	g_assert_false(binary_defines(fixture->binary, "outer"));
	g_assert_null(
		binary_imported_callee(fixture->binary, fixture_address(fixture, "chain") + 1));
}

static unsigned count_descriptors(void)
{
	g_autoptr(GDir) folder = g_dir_open("/proc/self/fd", 0, NULL);
	unsigned count = 0;

	while (g_dir_read_name(folder))
		count++;
	return count;
}

static void assert_resolves_and_holds_no_descriptor(Fixture *fixture)
{
	unsigned before = count_descriptors();

	assert_code(fixture, "chain", CHAIN);
	assert_data(fixture, "record", "record.lock+0 @record");
	g_assert_cmpuint(count_descriptors(), ==, before);
}

static void test_build_id(void)
{
	g_autoptr(Fixture) fixture = fixture_new(BUILD);

	fixture->binary = symbols_binary(fixture->symbols, fixture->path, BUILD_ID);
	assert_code(fixture, "chain", CHAIN);
	g_assert_true(fixture->binary == symbols_binary(fixture->symbols, fixture->path, BUILD_ID));

	fixture->binary = symbols_binary(fixture->symbols, fixture->path, "00112233");
	assert_nothing_known(fixture, BINARY_CHANGED);

	fixture_shell(fixture, "gcc -g -O2 -Wl,--build-id=none" SOURCES);
	fixture->binary = symbols_binary(fixture->symbols, fixture->path, BUILD_ID);
	assert_nothing_known(fixture, BINARY_CHANGED);
}

static void test_first_address(void)
{
	g_autoptr(Fixture) fixture = fixture_new("gcc -no-pie -Wl,-Ttext-segment=0x800000" SOURCES);

	g_assert_cmphex(binary_first_address(fixture->binary), ==, 0x800000);
	fixture_shell(fixture, "gcc -fPIE -pie" SOURCES);
	g_assert_cmphex(binary_first_address(fixture->binary), ==, 0);
}

static void test_not_a_binary(void)
{
	static const char *const replacements[] = {
		"rm sample",
		"mkfifo sample",
		"rm sample; mkdir sample",
		"rmdir sample; ln -s /dev/zero sample",
		"rm sample; touch sample",
		"echo text >sample",
		"gcc -g -c \"$S/sample.c\" -o sample",
	};
	g_autoptr(Fixture) fixture = fixture_new(BUILD);

	for (size_t i = 0; i < G_N_ELEMENTS(replacements); i++) {
		fixture_shell(fixture, replacements[i]);
		assert_nothing_known(fixture, BINARY_MISSING);
	}
}

static void test_path_not_utf8(void)
{
	g_autoptr(Fixture) fixture = fixture_new(BUILD "cp sample caf\xe9");
	g_autofree char *path = g_build_filename(fixture->folder, "caf\xe9", NULL);

	fixture->binary = symbols_binary(fixture->symbols, path, BUILD_ID);
	assert_code(fixture, "chain", CHAIN);
	g_assert_true(g_str_has_suffix(binary_path(fixture->binary), "/caf\xef\xbf\xbd"));
}

static void test_debug_link(void)
{
	g_autoptr(Fixture) fixture = fixture_new(BUILD DETACH);

	assert_resolves_and_holds_no_descriptor(fixture);

	fixture_shell(fixture, "mkdir .debug; mv sample.dbg .debug");
	assert_code(fixture, "chain", CHAIN);

	/* This debug file has the same code under another build id. */
	fixture_shell(fixture, "mv sample kept; gcc -g -O2" SOURCES
			       "mv sample .debug/sample.dbg; mv kept sample");
	g_assert_cmpint(binary_state(fixture->binary), ==, BINARY_SYMBOLS_ONLY);
	assert_code(fixture, "chain", "?");
}

static void test_dwz(void)
{
	g_autofree char *dwz = g_find_program_in_path("dwz");
	if (!dwz) {
		g_test_skip("dwz is not installed");
		return;
	}

	g_autoptr(Fixture) fixture =
		fixture_new(BUILD "cp sample other; dwz -m shared sample other");
	assert_resolves_and_holds_no_descriptor(fixture);

	fixture_shell(fixture, DETACH);
	assert_resolves_and_holds_no_descriptor(fixture);

	fixture_shell(fixture, "cp libprobe.so shared");
	assert_code(fixture, "chain", "outer");

	fixture_shell(fixture, "rm shared; mkfifo shared");
	assert_code(fixture, "chain", "outer");
}

static void test_fifo_for_debug_file(void)
{
	g_autoptr(Fixture) fixture = fixture_new(BUILD);

	fixture_shell(fixture, "objcopy --strip-debug sample; mkfifo sample.debug");
	assert_code(fixture, "chain", "outer");

	fixture_shell(fixture, BUILD DETACH "rm sample.dbg; mkfifo sample.dbg");
	assert_code(fixture, "chain", "?");

	fixture_shell(fixture, "gcc -g -O2 -gsplit-dwarf" SOURCES
			       "for file in *.dwo; do rm $file; mkfifo $file; done");
	assert_code(fixture, "chain", "outer");
}

static void test_missing_dwo(void)
{
	g_autoptr(Fixture) fixture = fixture_new("gcc -g -O2 -gsplit-dwarf" SOURCES "rm *.dwo");

	assert_code(fixture, "after-chain", "outer @after-chain");
}

static void test_no_descriptors(void)
{
	g_autoptr(Fixture) fixture = fixture_new(BUILD);

	assert_resolves_and_holds_no_descriptor(fixture);
	fixture_shell(fixture, "gcc -g -O2 -gsplit-dwarf" SOURCES);
	assert_resolves_and_holds_no_descriptor(fixture);
}

static void assert_valid(const char *text)
{
	g_assert_true(!text || g_utf8_validate(text, -1, NULL));
}

static void ask_everything(Binary *binary, uint64_t address)
{
	size_t count;
	const CodePlace *places = binary_code_at(binary, address, &count);
	DataPlace data;

	g_assert_cmpuint(count, >, 0);
	for (size_t i = 0; i < count; i++) {
		assert_valid(places[i].function);
		assert_valid(places[i].signature);
		assert_valid(places[i].file);
	}
	if (binary_data_at(binary, address, &data)) {
		g_assert_nonnull(data.name);
		assert_valid(data.name);
		assert_valid(data.file);
	}
	assert_valid(binary_imported_callee(binary, address + 1));
	binary_same_function(binary, address, address + 1);
}

static void test_corrupt(void)
{
	static const char *const labels[] = { "add-int", "hidden", "local", "lambda", "total" };
	g_autoptr(Fixture) fixture = fixture_new("g++ -g -O2 -Wl,-z,noseparate-code,-z,norelro "
						 "\"$S/sample.cpp\" $PROBE -o sample");
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autofree char *original = NULL;
	size_t size;

	g_assert_true(g_file_get_contents(fixture->path, &original, &size, NULL));
	for (int round = 0; round < (g_test_thorough() ? 100000 : 1000); round++) {
		g_autofree char *bytes = g_memdup2(original, size);
		size_t length = round % 50 ? size : (size_t)g_rand_int_range(random, 0, size);

		for (int i = 0; i <= round % 32; i++)
			bytes[g_rand_int_range(random, 0, size)] = g_rand_int(random);
		g_assert_no_errno(unlink(fixture->path));
		g_assert_true(g_file_set_contents_full(fixture->path, bytes, length,
						       G_FILE_SET_CONTENTS_NONE, 0600, NULL));

		g_autoptr(Symbols) symbols = symbols_new();
		for (size_t i = 0; i < G_N_ELEMENTS(labels); i++)
			ask_everything(symbols_binary(symbols, fixture->path, ""),
				       fixture_address(fixture, labels[i]));
	}
}

int main(int argc, char **argv)
{
	fixture_test_init(&argc, &argv);
	g_test_add_func("/symbols/changed-file-gives-no-names", test_build_id);
	g_test_add_func("/symbols/first-address", test_first_address);
	g_test_add_func("/symbols/what-is-not-a-binary-is-missing", test_not_a_binary);
	g_test_add_func("/symbols/path-need-not-be-utf8", test_path_not_utf8);
	g_test_add_func("/symbols/debug-link-is-followed-and-checked", test_debug_link);
	g_test_add_func("/symbols/dwz-file-is-followed-and-checked", test_dwz);
	g_test_add_func("/symbols/fifo-for-debug-file-does-not-block", test_fifo_for_debug_file);
	g_test_add_func("/symbols/missing-dwo-leaves-lines", test_missing_dwo);
	g_test_add_func("/symbols/binaries-hold-no-descriptors", test_no_descriptors);
	g_test_add_func("/symbols/corrupt-file-is-survived", test_corrupt);
	return g_test_run();
}
