/* weft archive: packs a trace into one file, with the binaries and debug files that it needs. */
#include <string.h>
#include <unistd.h>

#include "analysis/load/modules.h"
#include "analysis/symbols/elf/elf-file.h"
#include "analysis/trace/folder.h"
#include "analysis/trace/piece.h"
#include "analysis/writer/plain-text.h"
#include "cli/archive/layout.h"
#include "cli/archive/pack.h"
#include "cli/commands.h"
#include "cli/options/console.h"
#include "cli/options/input.h"
#include "os/notice.h"

#define DEFAULT_ARCHIVE "weft.tar.zst"

static const struct command_help help = {
	.summary =
		"Pack a trace with the binaries and debug files that it needs, so that it can be\n"
		"read on another machine, or after a rebuild. -i takes the result.",
	.examples = "  weft archive && scp " DEFAULT_ARCHIVE " laptop:\n"
		    "  weft archive -i /srv/relay --symbols /srv/releases -o incident.tar.gz\n"
		    "  weft report -i " DEFAULT_ARCHIVE "\n",
};

struct packing {
	Pack *pack;
	uint64_t bytes;
	unsigned binaries;
	Examples missing;    /* Binaries that are gone or were rebuilt. */
	Examples incomplete; /* Binaries that lack some of their debug files. */
};

/* Uses gdb's .build-id layout. A file without a build id is stored under @path. */
static char *name_in_archive(const char *file, const char *path, const char *suffix)
{
	g_autoptr(Elf) elf = elf_file_open_any(file);
	g_autofree char *id = elf ? elf_file_build_id(elf) : NULL;
	g_autofree char *plain = g_canonicalize_filename(path, "/");

	if (id && strlen(id) > 2)
		return g_strdup_printf(LAYOUT_SYMBOLS "/.build-id/%.2s/%s%s", id, id + 2, suffix);
	return g_strconcat(LAYOUT_SYMBOLS, plain, NULL);
}

static bool add_file(Pack *pack, const char *file, const char *path, const char *suffix,
		     GError **error)
{
	g_autofree char *name = file ? name_in_archive(file, path, suffix) : NULL;

	return !file || pack_add_file(pack, name, file, error);
}

/* Each gets a numbered folder, since two builds may have had different files at one path. */
static bool add_split_files(struct packing *packing, const GPtrArray *files, GError **error)
{
	for (unsigned i = 0; files && i < files->len; i++) {
		g_autofree char *base = g_path_get_basename(files->pdata[i]);
		g_autofree char *name =
			g_strdup_printf(LAYOUT_SYMBOLS "/split/%u/%u/%s%s", packing->binaries, i,
					base, g_str_has_suffix(base, ".dwo") ? "" : ".dwo");

		if (!pack_add_file(packing->pack, name, files->pdata[i], error))
			return false;
	}
	return true;
}

/* Without a build id, a debug file is found by its name, beside the binary. */
static bool add_separate_file(Pack *pack, const char *file, const char *binary, GError **error)
{
	if (!file)
		return true;

	g_autofree char *folder = g_path_get_dirname(binary);
	g_autofree char *base = g_path_get_basename(file);
	g_autofree char *beside = g_build_filename(folder, ".debug", base, NULL);

	return add_file(pack, file, beside, ".debug", error);
}

static bool add_binary(struct packing *packing, Binary *binary, GError **error)
{
	const char *path = binary_recorded_path(binary);
	const DebugPaths *debug = binary_debug_paths(binary);
	Pack *pack = packing->pack;

	if (binary_state(binary) == BINARY_MISSING || binary_state(binary) == BINARY_CHANGED) {
		/* The vDSO has no file, so it does not count as missing. */
		if (strchr(path, '/'))
			examples_add(&packing->missing, plain_text(binary_path(binary)));
		return true;
	}
	if (debug->missing)
		examples_add(&packing->incomplete, plain_text(binary_path(binary)));
	packing->binaries++;
	return add_file(pack, binary_found_at(binary), path, "", error) &&
	       add_separate_file(pack, debug->separate, path, error) &&
	       add_file(pack, debug->shared, path, ".debug", error) &&
	       add_split_files(packing, debug->split, error);
}

static bool add_all(struct packing *packing, const GPtrArray *traces, Symbols *symbols,
		    GError **error)
{
	g_autoptr(GList) binaries = symbols_binaries(symbols);

	for (unsigned i = 0; traces->pdata[i]; i++) {
		g_autofree char *name = g_strdup_printf(LAYOUT_TRACES "/%u", i + 1);

		if (!pack_add_folder(packing->pack, name, traces->pdata[i], error))
			return false;
	}
	for (const GList *binary = binaries; binary; binary = binary->next) {
		if (!add_binary(packing, binary->data, error))
			return false;
	}
	return pack_finish(packing->pack, &packing->bytes, error);
}

static bool write_archive(const char *path, const GPtrArray *traces, Symbols *symbols,
			  GError **error)
{
	g_autoptr(Pack) pack = pack_new(path, error);
	struct packing packing = { .pack = pack };
	bool written = pack && add_all(&packing, traces, symbols, error);
	g_autofree char *missing = examples_take(&packing.missing);
	g_autofree char *incomplete = examples_take(&packing.incomplete);
	g_autofree char *size = folder_format_size(packing.bytes);
	g_autofree char *quoted = console_quote(path);

	if (!written)
		return false;
	if (missing)
		notice_print(
			"left out, as gone or rebuilt: %s; --symbols names a folder that has them",
			missing);
	if (incomplete)
		notice_print("left out, as not found: .dwo files or dwz's shared file of %s",
			     incomplete);
	if (!g_str_equal(path, "-"))
		notice_print("wrote %s (%s)%s; anywhere, run: weft report -i %s", path, size,
			     missing || incomplete ? ", which lacks those files and so their names"
						   : "",
			     quoted);
	return true;
}

/* A flight recorder's snapshots overlap, and cannot be read as one trace. */
static bool read_modules(const char *folder, Symbols *symbols, GError **error)
{
	g_autoptr(GPtrArray) pieces = piece_list(folder, PIECE_SNAPSHOTS);

	if (!pieces->len)
		g_ptr_array_add(pieces, g_strdup(folder));
	for (unsigned i = 0; i < pieces->len; i++) {
		if (!modules_read((const char *[]){ pieces->pdata[i], NULL }, symbols, error))
			return false;
	}
	return true;
}

int command_archive(char **argv, GError **error)
{
	g_auto(Input) input = { 0 };
	g_auto(InputFolders) folders = { 0 };
	g_autofree char *output = NULL;
	const GOptionEntry options[] = {
		{ "input", 'i', 0, G_OPTION_ARG_FILENAME_ARRAY, &input.folders,
		  "Pack the traces in this folder (" DEFAULT_TRACE "); may be repeated", "DIR" },
		INPUT_SYMBOLS_OPTION(&input),
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
		  "Write this file (" DEFAULT_ARCHIVE "), or - for standard output", "FILE" },
		G_OPTION_ENTRY_NULL,
	};
	g_auto(GStrv) operands = options_parse(argv, &help, options, error);
	g_autoptr(Symbols) symbols = symbols_new();

	if (!operands || !input_reject_operands(operands, error))
		return 0;
	if (g_strcmp0(output, "-") == 0 && isatty(STDOUT_FILENO))
		return fail_usage(error, "an archive is not for a terminal; redirect it");

	const char *path = output ? output : DEFAULT_ARCHIVE;

	if (!input_open(&input, NULL, path, error) || !input_locate(&input, &folders, error))
		return 0;
	for (unsigned i = 0; folders.symbols->pdata[i]; i++)
		symbols_add_folder(symbols, folders.symbols->pdata[i]);
	input_warn_of_active_writers(&input);
	for (unsigned i = 0; folders.traces->pdata[i]; i++) {
		if (!read_modules(folders.traces->pdata[i], symbols, error))
			return 0;
	}
	write_archive(path, folders.traces, symbols, error);
	return 0;
}
