/* Turns the functions that the patterns match into requests. */
#pragma once

#include "analysis/symbols/binary.h"
#include "planner/patterns.h"
#include "planner/request.h"

/* Appends one Request to @requests for each function. @binary must be loaded. */
void selection_request(Binary *binary, Patterns *patterns, GArray *requests);

/* Does the same for libc, where every request fails. It reads no more than the exported names. */
void selection_refuse_glibc(Binary *binary, Patterns *patterns, GArray *requests);

typedef void SymbolVisitor(const GElf_Sym *symbol, const char *name, void *data);

/* Visits the file's own symbol tables, and not those of a debug file. */
void selection_visit_symbols(Elf *elf, SymbolVisitor *visit, void *data);
