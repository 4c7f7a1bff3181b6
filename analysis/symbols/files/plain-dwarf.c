#include "analysis/symbols/files/plain-dwarf.h"

#include "analysis/symbols/elf/elf-copy.h"
#include "analysis/symbols/files/reading-cache.h"

/* Change this whenever is_read() or the layout of a copy changes. */
#define KEY_PREFIX "plain DWARF 1\n"

/* weft has no use for the places of local variables, or for macros. */
static bool is_read(const char *name)
{
	return (g_str_has_prefix(name, ".debug_") && !g_str_has_prefix(name, ".debug_loc") &&
		!g_str_has_prefix(name, ".debug_mac")) ||
	       g_str_equal(name, ".gnu_debugaltlink");
}

/* Returns NULL if the copy must not be cached. */
static char *make_key(Elf *elf, const char *path)
{
	g_autoptr(GString) key = g_string_new(KEY_PREFIX);
	g_autofree char *build_id = elf_file_build_id(elf);
	size_t size = 0;

	/* The path may have come to name another file since @elf was opened. */
	elf_rawfile(elf, &size);
	g_string_append_printf(key, "%s %zu\n", build_id, size);

	bool is_settled = *build_id ? reading_cache_describe_build(key, path)
				    : reading_cache_describe(key, path);

	return is_settled ? g_strdup(key->str) : NULL;
}

static Elf *open_copy(Elf *elf, const char *path)
{
	g_autofree char *key = make_key(elf, path);
	size_t size;
	int file = key ? reading_cache_open(key, &size) : -1;

	if (file >= 0)
		return elf_file_take_fd(file);

	ElfCopy *copy = elf_copy_new(elf);

	elf_copy_add_sections(copy, is_read);
	file = elf_copy_finish(copy);
	if (file >= 0 && key)
		reading_cache_add(key, file);
	return elf_file_take_fd(file);
}

Dwarf *plain_dwarf_open(Elf *elf, const char *path)
{
	Elf *plain = elf && elf_copy_is_compressed(elf) ? open_copy(elf, path) : NULL;

	/* A limit on the size of files can rule out a copy, but libdw itself can undo zlib. */
	if (!plain && elf && !elf_copy_has_zstd(elf))
		plain = elf_file_ref(elf);

	Dwarf *dwarf = plain ? dwarf_begin_elf(plain, DWARF_C_READ, NULL) : NULL;

	if (!dwarf)
		elf_end(plain);
	return dwarf;
}

void plain_dwarf_close(Dwarf *dwarf)
{
	Elf *elf = dwarf_getelf(dwarf);

	dwarf_end(dwarf);
	elf_end(elf);
}
