/*
 * Opens an executable or library whose path came from a trace, and so may name anything.
 *
 * An Elf from here is mapped or in memory and holds no descriptor, so any number can be open.
 */
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Returns NULL unless @path is a regular file that holds an executable or a shared object. */
Elf *elf_file_open(const char *path);

/* The same for any ELF file, such as dwz's shared one or a .dwo. */
Elf *elf_file_open_any(const char *path);

/* The same for an open file. The caller may close @fd at once. */
Elf *elf_file_take_fd(int fd);

/* Returns a reference to @elf that outlasts its owner and its descriptor. */
Elf *elf_file_ref(Elf *elf);

/* Whether opening or reading @path could block or disturb a device. False if nothing is there. */
bool elf_file_is_special(const char *path);

/* In lower-case hex; empty if it has none. */
char *elf_file_build_id(Elf *elf);
char *elf_file_format_id(const void *bytes, ssize_t size);
bool elf_file_has_build_id(Elf *elf, const char *build_id);

uint64_t elf_file_first_address(Elf *elf);

/* The lowest address of any code, and never 0. */
uint64_t elf_file_code_start(Elf *elf);

/* Empty if it has none, or if its bytes are in another file. */
const char *elf_file_section_name(Elf *elf, Elf_Scn *section);

/* The first of that name, or NULL. */
Elf_Scn *elf_file_section(Elf *elf, const char *name);

/* These decompress what libelf can, and return NULL unless there are some bytes. */
Elf_Data *elf_file_section_data(Elf_Scn *section);
Elf_Data *elf_file_debug_section(Elf *elf, const char *name);

/* Makes libdw read @bytes, of the same size or more, in place of that section's own. */
void elf_file_replace_section(Elf *elf, const char *name, void *bytes);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dwarf, dwarf_end)
