/*
 * Makes an ELF file in memory from some sections of another, for libdw to read.
 *
 * Before elfutils 0.189 libdw cannot read sections that are compressed with zstd, and before 0.191
 * not a .dwp package. No version reads split DWARF from an object file that also has the skeleton.
 * All of them read a plain copy, so weft does the same with every version.
 */
#pragma once

#include "analysis/symbols/elf/elf-file.h"

typedef struct ElfCopy ElfCopy;

/* The copy will be of the type and machine of @model. */
ElfCopy *elf_copy_new(Elf *source);

/* With NULL for @bytes, the section is a hole, which takes no memory. */
void elf_copy_add(ElfCopy *copy, const char *name, const void *bytes, size_t size);

/* Adds the sections of the model that @is_wanted accepts, decompressed. */
void elf_copy_add_sections(ElfCopy *copy, bool (*is_wanted)(const char *name));

/* Frees @copy. Returns a descriptor of the file, or -1 if any step has failed. */
int elf_copy_finish(ElfCopy *copy);

bool elf_copy_has_zstd(Elf *elf);

/* Returns a reference to @elf, or to a copy of its debug sections if it has zstd. May be NULL. */
Elf *elf_copy_without_zstd(Elf *elf);
