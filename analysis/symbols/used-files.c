#include "analysis/symbols/used-files.h"

#include <sys/stat.h>

#include "analysis/symbols/binary.h"
#include "analysis/symbols/files/reading-cache.h"

typedef struct {
	GString *text;
	uint64_t bytes;
	bool is_unsettled;
} Description;

/* @path may be NULL. */
static void describe_file(Description *description, const char *path, bool has_build_id)
{
	struct stat file;

	if (!path) {
		g_string_append(description->text, "none\n");
		return;
	}
	description->bytes += stat(path, &file) == 0 ? file.st_size : 0;
	description->is_unsettled |=
		has_build_id ? !reading_cache_describe_build(description->text, path)
			     : !reading_cache_describe(description->text, path);
}

static void describe_binary(Description *description, const Binary *binary)
{
	const DebugPaths *paths = &binary->files.paths;

	g_string_printf(description->text, "%d %d %u\n", binary->changed,
			binary->files.dwarf != NULL, paths->missing);
	describe_file(description, binary->found_at, *binary->build_id);
	describe_file(description, paths->separate, *binary->build_id);
	describe_file(description, paths->shared, true);
	for (unsigned i = 0; paths->split && i < paths->split->len; i++)
		describe_file(description, paths->split->pdata[i], false);
}

GVariant *used_files_list(Symbols *symbols, uint64_t *bytes)
{
	g_auto(GVariantBuilder) list = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE(USED_FILES_TYPE));
	g_autoptr(GList) binaries = symbols_binaries(symbols);
	g_autoptr(GString) text = g_string_new(NULL);
	Description description = { .text = text };

	for (const GList *each = binaries; each; each = each->next) {
		const Binary *binary = each->data;
		const GPtrArray *paths = binary_other_paths(binary);

		if (!binary->opened || binary->jit_addresses)
			continue;
		describe_binary(&description, binary);
		g_variant_builder_add(
			&list, "(^ay^ay@aayb^ay)", binary->path, binary->build_id,
			g_variant_new_bytestring_array(paths ? (const char **)paths->pdata : NULL,
						       paths ? paths->len : 0),
			binary->has_files, text->str);
	}
	*bytes = description.bytes;
	return description.is_unsettled ? NULL : g_variant_ref_sink(g_variant_builder_end(&list));
}

static bool is_unchanged(Symbols *symbols, GVariant *used)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autofree const char **other_paths = NULL;
	const char *path, *build_id, *before;
	gboolean was_loaded;

	g_variant_get(used, "(^&ay^&ay^a&ayb^&ay)", &path, &build_id, &other_paths, &was_loaded,
		      &before);
	for (const char **other = other_paths; *other; other++)
		symbols_add_path(symbols, *other, build_id);

	Binary *binary = symbols_binary(symbols, path, build_id);

	if (binary_open(binary) && was_loaded)
		binary_find_files(binary);
	describe_binary(&(Description){ .text = text }, binary);
	return g_str_equal(text->str, before);
}

bool used_files_are_unchanged(GVariant *list, const char *const *folders)
{
	g_autoptr(Symbols) symbols = symbols_new();

	for (; *folders; folders++)
		symbols_add_folder(symbols, *folders);
	for (size_t i = 0; i < g_variant_n_children(list); i++) {
		g_autoptr(GVariant) used = g_variant_get_child_value(list, i);

		if (!is_unchanged(symbols, used))
			return false;
	}
	return true;
}
