/*
 * Recognizes the code of the C++ and Rust standard libraries, the locks of abseil and TBB, and the
 * inline functions in the headers of libc and of the compiler. Much of that code is compiled into
 * the program itself, so its binary does not identify it. The function's name or its source file
 * does.
 */
#pragma once

#include "analysis/symbols/names/place.h"

bool standard_library_has(const CodePlace *place);
