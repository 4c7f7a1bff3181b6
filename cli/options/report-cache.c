#include "cli/options/report-cache.h"

#include <link.h>
#include <stdlib.h>

#include "analysis/symbols/files/reading-cache.h"
#include "analysis/symbols/used-files.h"
#include "analysis/trace/folder.h"
#include "analysis/trace/marker.h"
#include "cli/options/input-path.h"

/* An entry has the files that were used, and then each report's name and text. */
#define REPORTS_TYPE "a(ayay)"
#define ENTRY_TYPE "(" USED_FILES_TYPE REPORTS_TYPE ")"

/* With a smaller trace and smaller binaries than these, a report is quick anyway. */
#define TRACE_BYTES_MIN (1 << 20)
#define BINARY_BYTES_MIN (64 << 20)

struct ReportCache {
	GString *key;
	InputFolders folders;
};

/* The length keeps one text from passing for two. */
static void describe_text(GString *key, const char *text)
{
	g_string_append_printf(key, "%zu %s\n", text ? strlen(text) + 1 : 0, text ?: "");
}

/* Stops the iteration at a file that has just changed. */
static int describe_module(struct dl_phdr_info *module, size_t size G_GNUC_UNUSED, void *key)
{
	return !reading_cache_describe(key,
				       *module->dlpi_name ? module->dlpi_name : "/proc/self/exe");
}

static void describe_style(GString *key, const TextOptions *style)
{
	g_string_append_printf(key, "%d %d %d %ld\n", style->is_terminal, style->colour,
			       g_get_charset(NULL), style->width);
	/* Some notes have a time of day. */
	describe_text(key, g_getenv("TZ"));
	reading_cache_describe(key, "/etc/localtime");
}

/* A marker in a folder above says that the trace is a part of a recording. */
static void describe_markers_above(GString *key, const char *trace)
{
	g_autofree char *folder = realpath(trace, NULL);

	describe_text(key, folder);
	for (char *slash; folder && (slash = strrchr(folder, '/'));) {
		*slash = '\0';

		g_autofree char *marker = g_strconcat(folder, "/" MARKER_NAME, NULL);

		g_string_append_printf(key, "%d", g_file_test(marker, G_FILE_TEST_EXISTS));
	}
}

static bool describe_trace(GString *key, const char *trace)
{
	g_autoptr(FolderWalk) tree = folder_walk(trace);

	describe_markers_above(key, trace);
	for (const FTSENT *entry; tree && (entry = fts_read(tree));) {
		if (entry->fts_info == FTS_DP)
			continue;
		describe_text(key, entry->fts_level ? entry->fts_name : NULL);
		if (!reading_cache_describe(key, entry->fts_path))
			return false;
	}
	return tree != NULL;
}

/* An archive is unpacked to new files each time, and a time of day may mean today's. */
static bool can_repeat(const Input *input)
{
	for (const char *const *name = input_trace_names(input); *name; name++) {
		const InputPath *opened = input_path_find(*name);

		if (opened->writer.advice || !g_file_test(opened->name, G_FILE_TEST_IS_DIR))
			return false;
	}
	return !input_wants_wall_clock(input);
}

ReportCache *report_cache_new(const Input *input, const TextOptions *style)
{
	if (!reading_cache_is_on() || !can_repeat(input))
		return NULL;

	g_autoptr(ReportCache) cache = g_new0(ReportCache, 1);
	GString *key = cache->key = g_string_new("reports\n");

	if (!input_locate(input, &cache->folders, NULL) || dl_iterate_phdr(describe_module, key))
		return NULL;
	describe_style(key, style);
	for (const char *const *word = style->input_words; *word; word++)
		describe_text(key, *word);
	for (char **trace = (char **)cache->folders.traces->pdata; *trace; trace++) {
		if (!describe_trace(key, *trace))
			return NULL;
	}
	return g_steal_pointer(&cache);
}

void report_cache_free(ReportCache *cache)
{
	input_folders_clear(&cache->folders);
	g_string_free(cache->key, true);
	g_free(cache);
}

/* Returns NULL if there is no such report. */
static GVariant *find_report(GVariant *reports, const char *wanted)
{
	for (size_t i = 0; i < g_variant_n_children(reports); i++) {
		g_autoptr(GVariant) text = NULL;
		g_autofree char *name = NULL;

		g_variant_get_child(reports, i, "(^ay@ay)", &name, &text);
		if (g_str_equal(name, wanted))
			return g_steal_pointer(&text);
	}
	return NULL;
}

bool report_cache_print(const ReportCache *cache, const char *entry, const char *name, FILE *stream)
{
	g_autofree char *key = g_strconcat(cache->key->str, entry, NULL);
	g_autoptr(GBytes) bytes = reading_cache_get_bytes(key);

	if (!bytes)
		return false;

	g_autoptr(GVariant) contents = g_variant_ref_sink(
		g_variant_new_from_bytes(G_VARIANT_TYPE(ENTRY_TYPE), bytes, false));
	g_autoptr(GVariant) files = g_variant_get_child_value(contents, 0);
	g_autoptr(GVariant) reports = g_variant_get_child_value(contents, 1);
	g_autoptr(GVariant) text = find_report(reports, name);

	if (!text || !g_variant_get_size(text) ||
	    !used_files_are_unchanged(files, (const char *const *)cache->folders.symbols->pdata))
		return false;
	fwrite(g_variant_get_data(text), 1, g_variant_get_size(text), stream);
	return true;
}

bool report_cache_wants(const Profile *profile)
{
	/* The decoder may have been killed, or the temporary folder may have been full. */
	static const char *const passing_troubles[] = { "trace-damaged", "no-temporary-file",
							NULL };
	uint64_t binary_bytes;

	for_each_item(const Note *, note, profile->notes) {
		if (g_strv_contains(passing_troubles, note->code))
			return false;
	}

	g_autoptr(GVariant) files = used_files_list(profile->symbols, &binary_bytes);

	return files &&
	       (profile->trace_bytes >= TRACE_BYTES_MIN || binary_bytes >= BINARY_BYTES_MIN);
}

void report_cache_add(const ReportCache *cache, const char *entry, GHashTable *reports,
		      const Profile *profile)
{
	g_auto(GVariantBuilder) list = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE(REPORTS_TYPE));
	/* Writing the reports may have opened more files than report_cache_wants() saw. */
	g_autoptr(GVariant) files = used_files_list(profile->symbols, &(uint64_t){ 0 });
	g_autofree char *key = g_strconcat(cache->key->str, entry, NULL);

	if (!files)
		return;
	for_each_key(const char *, name, reports)
		g_variant_builder_add(&list, "(^ay@ay)", name,
				      g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING,
							       g_hash_table_lookup(reports, name),
							       true));

	g_autoptr(GVariant) contents = g_variant_ref_sink(
		g_variant_new_tuple((GVariant *[]){ files, g_variant_builder_end(&list) }, 2));

	reading_cache_add_bytes(key, g_variant_get_data(contents), g_variant_get_size(contents));
}
