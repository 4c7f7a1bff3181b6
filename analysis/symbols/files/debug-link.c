#include "analysis/symbols/files/debug-link.h"

#include "analysis/symbols/files/locator.h"

#include <elfutils/libdwelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

typedef struct {
	const char *build_id;
	const char *link; /* The name in .gnu_debuglink, or NULL. */
	GElf_Word crc;
	struct stat binary;
} Wanted;

/* The link's checksum matters only if there is no build id to go by. */
static bool is_wanted(const Wanted *wanted, const char *path)
{
	g_autoptr(Elf) elf = elf_file_open_any(path);
	struct stat file;
	size_t size = 0;

	if (!elf || stat(path, &file) != 0 ||
	    (file.st_dev == wanted->binary.st_dev && file.st_ino == wanted->binary.st_ino))
		return false;
	if (*wanted->build_id)
		return elf_file_has_build_id(elf, wanted->build_id);

	const char *bytes = elf_rawfile(elf, &size);

	return !wanted->link || crc32_z(0, (const Bytef *)bytes, size) == wanted->crc;
}

/* Without a link, the debug file has the binary's name, with or without ".debug". */
static char *find_in(const Wanted *wanted, const char *folder, const char *subfolder,
		     const char *base)
{
	g_autofree char *guess = g_strconcat(base, ".debug", NULL);
	const char *names[] = { wanted->link ?: guess, wanted->link ? NULL : base, NULL };

	for (const char **name = names; *name; name++) {
		g_autofree char *path = g_build_filename(folder, subfolder, *name, NULL);

		if (is_wanted(wanted, path))
			return g_steal_pointer(&path);
	}
	return NULL;
}

static char *find_for(const Wanted *wanted, const char *path)
{
	g_autofree char *folder = g_path_get_dirname(path);
	g_autofree char *base = g_path_get_basename(path);
	char *found = find_in(wanted, folder, "", base) ?: find_in(wanted, folder, ".debug", base);

	/* For /usr/bin, the system's folder may have usr/bin, bin, or the file itself. */
	for (const char *rest = folder; !found && rest; rest = strchr(rest + 1, '/'))
		found = find_in(wanted, SYSTEM_DEBUG_FOLDER, rest, base);
	return found ?: find_in(wanted, SYSTEM_DEBUG_FOLDER, "", base);
}

char *debug_link_find(Elf *binary, const char *path)
{
	g_autofree char *build_id = elf_file_build_id(binary);
	g_autofree char *real_path = realpath(path, NULL);
	Wanted wanted = { .build_id = build_id };

	wanted.link = dwelf_elf_gnu_debuglink(binary, &wanted.crc);
	stat(path, &wanted.binary);

	char *found = find_for(&wanted, path);

	return found || !real_path ? found : find_for(&wanted, real_path);
}
