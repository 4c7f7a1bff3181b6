/* The drain's reader of symbols, on this program's own file, on its memory, and on damaged copies.
 */
#include "probes/drain/module-file.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "tests/unit/seeded.h"

#define DAMAGED_COPIES 2000

static struct module_file file;

static int open_path(const char *path, G_GNUC_UNUSED void *data)
{
	return open(path, O_RDONLY | O_CLOEXEC);
}

static ssize_t read_memory(uint64_t address, void *buffer, size_t size)
{
	return process_vm_readv(getpid(), &(struct iovec){ buffer, size }, 1,
				&(struct iovec){ (void *)address, size }, 1, 0);
}

static struct arena_module module_of(const void *function)
{
	struct link_map *map;
	Dl_info info;

	g_assert_true(dladdr1(function, &info, (void **)&map, RTLD_DL_LINKMAP));
	return (struct arena_module){ .start = (uintptr_t)info.dli_fbase, .bias = map->l_addr };
}

static void assert_reads(const void *function, const char *path, const char *wanted)
{
	struct arena_module module = module_of(function);
	char name[64];
	uint8_t code[8];

	g_assert_true(module_file_open(&file, &module, path));
	module_file_name_function(&file, (uintptr_t)function + 1, name, sizeof name);
	g_assert_cmpstr(name, ==, wanted);
	module_file_name_function(&file, (uintptr_t)function + 1, name, 5);
	g_assert_cmpuint(strlen(name), ==, MIN(strlen(wanted), 4));
	g_assert_true(module_file_read_code(&file, (uintptr_t)function, code, sizeof code));
	g_assert_cmpmem(code, sizeof code, function, sizeof code);
	g_assert_false(module_file_read_code(&file, module.start - 4096, code, sizeof code));
	module_file_close(&file);
}

static void test_file(void)
{
	struct arena_module rebuilt = { .build_id = "another build's id", .build_id_size = 18 };

	file.source = (struct module_source){ .open = open_path };
	assert_reads(test_file, "/proc/self/exe", "test_file");
	g_assert_false(module_file_open(&file, &rebuilt, "/proc/self/exe"));
	g_assert_false(module_file_open(&file, &(struct arena_module){ 0 }, "/missing"));
}

static void test_memory(void)
{
	if (read_memory((uintptr_t)&file, &(char){ 0 }, 1) != 1) {
		g_test_skip("process_vm_readv is not available");
		return;
	}
	file.source = (struct module_source){ .read_memory = read_memory };
	assert_reads(dlsym(RTLD_DEFAULT, "g_rand_int"), "", "g_rand_int");
	assert_reads(test_memory, "", "");
}

/* The file's header and its section headers, which are at its end, say where everything is. */
static void test_damage(void)
{
	g_autoptr(GRand) random = seeded_new();
	g_autofree char *bytes = NULL;
	struct arena_module module = module_of(test_damage);
	int copy = memfd_create("copy", MFD_CLOEXEC);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", copy);
	unsigned named = 0;
	size_t size;

	g_assert_true(g_file_get_contents("/proc/self/exe", &bytes, &size, NULL));
	file.source = (struct module_source){ .open = open_path };
	for (int round = 0; round < DAMAGED_COPIES; round++) {
		char name[32];
		uint8_t code[32];

		g_assert_cmpint(pwrite(copy, bytes, size, 0), ==, size);
		for (int i = 0; i < 8; i++) {
			uint64_t noise = seeded_number(random);
			size_t at = i % 2 ? seeded_below(random, 512)
					  : size - 8 - seeded_below(random, 512);

			g_assert_cmpint(pwrite(copy, &noise, sizeof noise, at), ==, sizeof noise);
		}
		if (!module_file_open(&file, &module, path))
			continue;
		memset(name, 'x', sizeof name);
		module_file_name_function(&file, (uintptr_t)test_damage, name, sizeof name);
		module_file_read_code(&file, (uintptr_t)test_damage, code, sizeof code);
		module_file_close(&file);
		g_assert_nonnull(memchr(name, '\0', sizeof name));
		named += strcmp(name, "test_damage") == 0;
	}
	g_assert_cmpuint(named, >, 0);
	g_assert_cmpuint(named, <, DAMAGED_COPIES);
	close(copy);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/module-file/file", test_file);
	g_test_add_func("/module-file/memory", test_memory);
	g_test_add_func("/module-file/damage", test_damage);
	return g_test_run();
}
