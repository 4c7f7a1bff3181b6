/*
 * Looks for calls that can go round the wrappers; include/weft/bypass.h lists the ways. Each object
 * is examined once, when it has been relocated. None of the program's functions is called to try it
 * out, since that could change what the program does.
 */
#pragma once

#include "runtime/core/process.h"

/* Examines what the process has loaded so far. Only the first call counts. */
WEFT_SHARED void weft_bypass_start(void);

/* The library that @address lies in is about to run its constructors. */
WEFT_SHARED void weft_bypass_library_starts(uintptr_t address);

/*
 * malloc's wrapper has been called, which proves that any malloc() before it passes its calls on.
 * This may come before any constructor.
 */
WEFT_SHARED void weft_bypass_malloc_reached(void);

/* The last chance to see a library. */
void bypass_before_unload(void);

WEFT_SHARED void weft_bypass_finish(void);
