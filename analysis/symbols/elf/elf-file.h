/*
 * Opens ELF files and finds their sections. A path comes from a trace, so it may name anything.
 *
 * An Elf from this module is mapped or in memory and holds no descriptor, so any number can be
 * open.
 */
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Returns NULL unless @path is a regular file that holds an executable or a shared object. */
Elf *elf_file_open(const char *path);

/*
 * Opens an ELF file of any type, such as a .dwo file or dwz's shared file. Returns NULL on failure.
 */
Elf *elf_file_open_any(const char *path);

/* Does the same for an open file, and closes @fd. Returns NULL if @fd is -1. */
Elf *elf_file_take_fd(int fd);

/* Returns a new reference to @elf that stays valid after its descriptor is closed, or NULL. */
Elf *elf_file_ref(Elf *elf);

/*
 * Returns whether opening or reading @path could block or disturb a device. False if it is absent.
 */
bool elf_file_is_special(const char *path);

/* Build ids are in lower-case hex, and empty if the file has none. The caller frees them. */
char *elf_file_build_id(Elf *elf);
char *elf_file_format_id(const void *bytes, ssize_t size);
bool elf_file_has_build_id(Elf *elf, const char *build_id);

/* Returns the address of the first loadable segment, or 0. */
uint64_t elf_file_first_address(Elf *elf);

/* Returns the lowest address of any code. The result is never 0. */
uint64_t elf_file_code_start(Elf *elf);

/* Returns the last start of a function at or before @address that .eh_frame_hdr lists, or 0. */
uint64_t elf_file_function_before(Elf *elf, uint64_t address);

/* Returns "" if the section has no name, or if this file lacks its bytes (SHT_NOBITS). */
const char *elf_file_section_name(Elf *elf, Elf_Scn *section);

/* Advances *@section, which starts as NULL, and reads its header. Returns false at the end. */
bool elf_file_next_section(Elf *elf, Elf_Scn **section, GElf_Shdr *header);

/* Returns the first section of that name, or NULL. */
Elf_Scn *elf_file_section(Elf *elf, const char *name);

/* These decompress the section if libelf can. They return NULL if it is absent or empty. */
Elf_Data *elf_file_section_data(Elf_Scn *section);
Elf_Data *elf_file_debug_section(Elf *elf, const char *name);

/* Drops a section's pages if they are the file's. The page cache supplies any that is read again.
 */
void elf_file_release_section(Elf *elf, const char *name);

/* Makes libdw read @bytes in place of the section's own. @bytes must be at least as long. */
void elf_file_replace_section(Elf *elf, const char *name, void *bytes);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dwarf, dwarf_end)
