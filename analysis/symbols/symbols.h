/*
 * Turns addresses in an executable or library into functions, source lines and variables.
 *
 * Addresses are those of the ELF file: a run-time address minus the load bias. A file is used only
 * if it has the recorded build id, so that a rebuilt program never yields wrong names. Every name
 * is valid UTF-8 and lives as long as the Symbols that it came from.
 *
 * This folder builds on its subfolders, each of which uses only those before it: names/ works on
 * strings, elf/ reads ELF files, dwarf/ reads debug information, and files/ finds the files.
 */
#pragma once

#include "analysis/symbols/files/debug-paths.h"
#include "analysis/symbols/names/place.h"

typedef struct Symbols Symbols;
typedef struct Binary Binary;

typedef enum {
	BINARY_DEBUG_INFO,   /* DWARF gives its functions, files and lines. */
	BINARY_SYMBOLS_ONLY, /* Only its symbol tables give names. */
	BINARY_MISSING,      /* The file is gone, unreadable or not ELF. */
	BINARY_CHANGED,      /* The file does not have the recorded build id. */
} BinaryState;

Symbols *symbols_new(void);
void symbols_free(Symbols *symbols);

/*
 * Never fails, and returns the same Binary for the same arguments. @build_id is in lower-case hex,
 * and empty if none was recorded. The file is not read until a query needs it.
 */
Binary *symbols_binary(Symbols *symbols, const char *path, const char *build_id);

/* Records that some host has this build at @path, which is one more place to look for it. */
void symbols_add_path(Symbols *symbols, const char *path, const char *build_id);

/*
 * Works like symbols_binary(), but returns one Binary for a build that different hosts have at
 * different paths. Two copies on one host stay separate. Hosts are compared as pointers.
 */
Binary *symbols_binary_on(Symbols *symbols, const char *host, const char *path,
			  const char *build_id);

/* Returns every Binary so far. The caller frees the list. */
GList *symbols_binaries(Symbols *symbols);

/* Adds a folder to search for binaries and debug files. Earlier searches are not repeated. */
void symbols_add_folder(Symbols *symbols, const char *folder);

/* Returns the path of the file that was read, or else the recorded one. It need not be UTF-8. */
const char *binary_found_at(Binary *binary);

const DebugPaths *binary_debug_paths(Binary *binary);

/* Returns NULL unless the state is BINARY_DEBUG_INFO. */
struct Dwarf *binary_dwarf(Binary *binary);

/* Both return the recorded path: the first as valid UTF-8, and the second as the original bytes. */
const char *binary_path(const Binary *binary);
const char *binary_recorded_path(const Binary *binary);

/* Returns the last part of binary_path(). */
const char *binary_name(const Binary *binary);

BinaryState binary_state(Binary *binary);

/* Returns the address of the first loadable segment, which LTTng's state dump uses as the base. */
uint64_t binary_first_address(Binary *binary);

/* Returns the places at @address, innermost first. There is at least one, which may be empty. */
const CodePlace *binary_code_at(Binary *binary, uint64_t address, size_t *count);

/* Returns whether the name has neither a scope nor parameters, as with line tables only. */
bool code_place_may_be_bare(const CodePlace *place);

/* Finds the global or static variable that covers @address. */
bool binary_data_at(Binary *binary, uint64_t address, DataPlace *place);

/* Returns whether both addresses are known to lie in one compiled function, ignoring inlining. */
bool binary_same_function(Binary *binary, uint64_t first, uint64_t second);

/* Returns where the function at @address starts according to its unwind data, or else 0. */
uint64_t binary_function_start(Binary *binary, uint64_t address);

/* Returns whether the binary has neither a full symbol table nor a separate debug file. */
bool binary_is_stripped(Binary *binary);

/* Returns whether the binary has no debug information, and shows no sign that it ever had any. */
bool binary_was_built_without_g(Binary *binary);

/*
 * Returns whether .eh_frame is known to lack the code at @address. The linker's stubs and the
 * start-up files do not count, because no compiler flag would give them unwind data.
 */
bool binary_lacks_unwind_data(Binary *binary, uint64_t address);

/*
 * Returns whether the function at @address is known to have neither unwind data nor a frame
 * pointer. If a stack goes on beyond it, the unwinder has followed the frame pointer of some
 * caller.
 */
bool binary_lacks_frame_pointer(Binary *binary, uint64_t address);

/* Returns whether the binary itself defines a function with this symbol name. */
bool binary_defines(Binary *binary, const char *symbol);

/*
 * Returns the symbol that the call ending at @return_address reaches through the PLT or the GOT.
 * Returns NULL for any other call.
 */
const char *binary_imported_callee(Binary *binary, uint64_t return_address);

/* Returns the target of the direct call that ends at @return_address, or 0. */
uint64_t binary_call_target(Binary *binary, uint64_t return_address);

/* Returns whether the function at @address has a jump to an import that @is_wanted accepts. */
bool binary_tail_calls(Binary *binary, uint64_t address, bool (*is_wanted)(const char *import));

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Symbols, symbols_free)
