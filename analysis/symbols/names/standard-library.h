/*
 * Recognizes the code of the C++ and Rust standard libraries, and the inline functions in the
 * headers of libc and of the compiler. Much of that is compiled into the program itself, so the
 * binary that it lies in says nothing. Its name does, or else its source file.
 */
#pragma once

#include "analysis/symbols/names/place.h"

bool standard_library_has(const CodePlace *place);
