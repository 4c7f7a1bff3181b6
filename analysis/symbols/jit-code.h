/*
 * All the generated code of a trace counts as one binary, "[jit]", which has no file. A function
 * gets one address in it, however many processes have compiled it, and however often.
 */
#pragma once

#include "analysis/symbols/symbols.h"

Binary *jit_code_binary(Symbols *symbols);

/* @binary may be NULL. */
bool binary_is_jit(const Binary *binary);

/* Returns the address, which is never 0, of the function that a perf map calls @name. */
uint32_t jit_code_add(Binary *jit, const char *name);

/* Returns the address of a function that stands for either of the two: "first or second". */
uint32_t jit_code_either(Binary *jit, uint32_t first, uint32_t second);
