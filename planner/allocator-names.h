/* The functions of the allocators that weft knows, and their arguments. */
#pragma once

#include <stdbool.h>

#include "weft/allocator.h"

/* The result's @data is 0 if @symbol is no such function. */
union allocator_function allocator_name_describe(const char *symbol);

/* Whether @symbol is one of C++'s global operators new and delete. */
bool allocator_name_is_operator(const char *symbol);

/* Does the same for a demangled name with its parameters, which may be NULL. */
bool allocator_name_is_operator_signature(const char *signature);

/* Whether a demangled name is that of any function of jemalloc, tcmalloc or mimalloc. */
bool allocator_name_is_internal(const char *name);
