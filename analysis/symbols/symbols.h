/*
 * Turns addresses in an executable or library into functions, source lines and variables.
 *
 * Addresses are those of the ELF file: a run-time address less the load bias. A file is trusted
 * only if its build id is the recorded one, so that a rebuilt program never yields wrong names.
 * Every string is valid UTF-8 and lives as long as the Symbols that it came from.
 */
#pragma once

#include "analysis/symbols/files/debug-paths.h"
#include "analysis/symbols/names/place.h"

typedef struct Symbols Symbols;
typedef struct Binary Binary;

typedef enum {
	BINARY_DEBUG_INFO,   /* Functions, files and lines. */
	BINARY_SYMBOLS_ONLY, /* At most the names in its symbol tables. */
	BINARY_MISSING,      /* Gone, unreadable or not ELF. */
	BINARY_CHANGED,      /* Its build id is not the recorded one. */
} BinaryState;

Symbols *symbols_new(void);
void symbols_free(Symbols *symbols);

/*
 * Never fails, and returns the same Binary for the same arguments. @build_id is in lower-case
 * hex, and empty if none was recorded. The file is not read until something is asked of it.
 */
Binary *symbols_binary(Symbols *symbols, const char *path, const char *build_id);

/* Says that some host has this build at @path. */
void symbols_add_path(Symbols *symbols, const char *path, const char *build_id);

/*
 * As symbols_binary(), but one build is one Binary wherever each host has put it. Two copies on one
 * host stay two. Hosts are compared as pointers.
 */
Binary *symbols_binary_on(Symbols *symbols, const char *host, const char *path,
			  const char *build_id);

/* Every Binary so far. The caller frees the list. */
GList *symbols_binaries(Symbols *symbols);

/* Binaries that are opened from now on, and their debug files, are also looked for there. */
void symbols_add_folder(Symbols *symbols, const char *folder);

/* The bytes of the path that was read: the recorded one, or that of a file with its build id. */
const char *binary_found_at(Binary *binary);

const DebugPaths *binary_debug_paths(Binary *binary);

/* NULL unless the state is BINARY_DEBUG_INFO. */
struct Dwarf *binary_dwarf(Binary *binary);

/* The first as valid text, the second as the bytes that were recorded. */
const char *binary_path(const Binary *binary);
const char *binary_recorded_path(const Binary *binary);
BinaryState binary_state(Binary *binary);

/* The address of the first loadable segment, from which LTTng's state dump counts. */
uint64_t binary_first_address(Binary *binary);

/* Returns the places at @address, innermost first: at least one, which may be all unknown. */
const CodePlace *binary_code_at(Binary *binary, uint64_t address, size_t *count);

/* Whether its name has neither a scope nor parameters, which line tables alone leave out. */
bool code_place_may_be_bare(const CodePlace *place);

/* Finds the global or static variable that covers @address. */
bool binary_data_at(Binary *binary, uint64_t address, DataPlace *place);

/* Whether both addresses are known to lie in one function, as compiled (not as inlined). */
bool binary_same_function(Binary *binary, uint64_t first, uint64_t second);

/* Whether no symbol table was found but that of its exports. */
bool binary_is_stripped(Binary *binary);

/* Whether it has no debug information, and no sign that it ever had any. */
bool binary_was_built_without_g(Binary *binary);

/*
 * Whether .eh_frame is known to lack the code at @address. The linker's stubs and the start-up
 * files do not count: no flag would give them any.
 */
bool binary_lacks_unwind_data(Binary *binary, uint64_t address);

/* Whether the file itself defines a function with this symbol name. */
bool binary_defines(Binary *binary, const char *symbol);

/*
 * Returns the symbol that the call instruction ending at @return_address reaches through the PLT
 * or the GOT. NULL for any other call.
 */
const char *binary_imported_callee(Binary *binary, uint64_t return_address);

/* The address that the call instruction ending at @return_address names, or 0. */
uint64_t binary_call_target(Binary *binary, uint64_t return_address);

/* Whether the function at @address ends, on some path, in a jump to such an import. */
bool binary_tail_calls(Binary *binary, uint64_t address, bool (*is_wanted)(const char *import));

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Symbols, symbols_free)
