/*
 * Makes an ELF file in memory from some sections of another, for libdw to read.
 *
 * Before elfutils 0.189, libdw cannot read sections that are compressed with zstd. Before 0.191 it
 * cannot read a .dwp package. No version reads split DWARF from an object file that also holds the
 * skeleton. Every version can read a plain copy, so weft always makes one in those cases.
 */
#pragma once

#include "analysis/symbols/elf/elf-file.h"

typedef struct ElfCopy ElfCopy;

/* The copy gets the type and the machine of @source. */
ElfCopy *elf_copy_new(Elf *source);

/* If @bytes is NULL, the section is a hole in the file, which takes no memory. */
void elf_copy_add(ElfCopy *copy, const char *name, const void *bytes, size_t size);

/* Decompresses and adds each section of the source that @is_wanted accepts. */
void elf_copy_add_sections(ElfCopy *copy, bool (*is_wanted)(const char *name));

/* Frees @copy. Returns a descriptor of the file, or -1 if any step has failed. */
int elf_copy_finish(ElfCopy *copy);

/* These say whether any section is compressed in a way that a copy undoes, and with zstd. */
bool elf_copy_is_compressed(Elf *elf);
bool elf_copy_has_zstd(Elf *elf);
