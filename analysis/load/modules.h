/* Finds all the binaries that a trace refers to, without building a profile. */
#pragma once

#include "analysis/error.h"
#include "analysis/symbols/symbols.h"

/* Adds a Binary to @symbols for each module that the traces under @folders name. */
bool modules_read(const char *const *folders, Symbols *symbols, GError **error);
