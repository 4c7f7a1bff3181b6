#include "cli/options/installation.h"

#include <string.h>

/* Takes the relative path from BINDIR to @folder, and applies it to @from. */
static char *relocate(const char *from, const char *folder)
{
	g_autofree char *bin = g_canonicalize_filename(BINDIR, "/");
	g_autofree char *target = g_canonicalize_filename(folder, "/");
	g_auto(GStrv) up = g_strsplit(bin, "/", -1);
	g_auto(GStrv) down = g_strsplit(target, "/", -1);
	g_autoptr(GString) relative = g_string_new(".");
	size_t shared = 0;

	while (up[shared] && g_strcmp0(up[shared], down[shared]) == 0)
		shared++;
	for (size_t i = shared; up[i]; i++)
		g_string_append(relative, "/..");
	for (size_t i = shared; down[i]; i++)
		g_string_append_printf(relative, "/%s", down[i]);
	return g_canonicalize_filename(relative->str, from);
}

static char *find_file(const char *name, const char *installed, const char *built, GError **error)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", error);

	if (!self)
		return NULL;

	g_autofree char *self_folder = g_path_get_dirname(self);
	g_autofree char *folder = relocate(self_folder, installed);
	g_autofree char *in_installation = g_build_filename(folder, name, NULL);
	g_autofree char *in_build_tree = g_build_filename(self_folder, built, name, NULL);

	if (g_file_test(in_build_tree, G_FILE_TEST_EXISTS))
		return g_steal_pointer(&in_build_tree);
	if (g_file_test(in_installation, G_FILE_TEST_EXISTS))
		return g_steal_pointer(&in_installation);
	g_set_error(error, WEFT_ERROR, ERROR_FAILED, "%s is missing; install weft again",
		    in_installation);
	return NULL;
}

char *installation_libraries(GError **error)
{
	g_autofree char *library = find_file("libweft-record.so", PKGLIBDIR, ".libs", error);
	g_autofree char *folder = library ? g_path_get_dirname(library) : NULL;

	if (folder && strpbrk(folder, ":;")) {
		g_set_error(
			error, WEFT_ERROR, ERROR_FAILED,
			"the dynamic linker cannot use %s, because of the ':' or ';' in its name; "
			"install weft elsewhere",
			folder);
		return NULL;
	}
	return g_steal_pointer(&folder);
}

char *installation_collector(GError **error)
{
	return find_file("weft-collector", PKGLIBEXECDIR, "", error);
}
