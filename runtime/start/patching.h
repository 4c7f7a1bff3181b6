/*
 * Asks the collector for the modules' patch plans, and applies them (see weft/patch.h). The calling
 * thread waits meanwhile. With --trace, --include or --exclude this concerns every module.
 * Otherwise it concerns only the executable, and only if a wrapper is set (see
 * runtime/patch/patch-wrapper.h).
 *
 * On other machines than x86-64, these functions do nothing.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * Call it once the recording has begun, while no library can be loaded or unloaded. @is_running is
 * false before the program's first constructor.
 */
void patching_start(bool is_running);

/* The library at @address is about to run its constructors. */
void patching_library_starts(uintptr_t address);

/* The library at @address may be about to be unloaded. */
void patching_library_ends(uintptr_t address);

/* Removes the patches. Any context will do. */
void patching_stop(void);
