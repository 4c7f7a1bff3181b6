/*
 * The inside of an attach; see weft/attach.h. Only `weft record` has it.
 *
 * The library is never unloaded, because a thread may be inside a wrapper, or have a pointer to
 * one. After a detach, the wrappers only forward their calls.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * The first step of the constructor, which starts any recording that the environment asks for.
 * Returns false if an attach is loading the library, and the other steps must wait for that.
 */
bool attach_begin_process(int argc, char **argv, char **environment);

/* Call these when the library with @address is about to run its constructors, or to be unloaded. */
void attach_library_starts(uintptr_t address);
void attach_library_ends(uintptr_t address);
