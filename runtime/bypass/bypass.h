/*
 * Looks for calls that can go round the wrappers. include/weft/bypass.h lists the ways in which
 * they can. Each object is examined once, after it has been relocated. None of the program's
 * functions is called as a test, because that could change what the program does.
 */
#pragma once

#include "runtime/core/process.h"

/* Examines the objects that are loaded so far. Later calls do nothing. */
WEFT_SHARED void weft_bypass_start(void);

/* Does so afresh after an attach. @is_redirected means that this library was not preloaded. */
void bypass_restart(bool is_redirected);

/* Call this when the library that contains @address is about to run its constructors. */
WEFT_SHARED void weft_bypass_library_starts(uintptr_t address);

/*
 * Call this when malloc's wrapper is first reached. That proves that any malloc() earlier in the
 * search order forwards its calls. It may be called before any constructor.
 */
WEFT_SHARED void weft_bypass_malloc_reached(void);

/* Examines the libraries that have not been seen yet, before one of them may be unloaded. */
void bypass_before_unload(void);

/* At exit, this looks once more, and clears the dlmopen() findings if that was never used. */
WEFT_SHARED void weft_bypass_finish(void);
