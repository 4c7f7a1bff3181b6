/* The steps of the constructor in start.c. After an attach, weft_attach() takes them. */
#pragma once

/* Looks up the real functions, and takes all the steps below. */
void wrappers_prepare(void);

/* Looks up C++'s operators. It must run before anything can be loaded with dlopen(). */
void operators_resolve(void);

/* Does the same for the functions that guard C++'s static variables. */
void static_guards_resolve(void);

/* Prepares the hooks of -finstrument-functions. Call it whenever the settings have changed. */
void hook_init(void);

/* Makes patching_start() ask for an allocator's patches, if there may be one. Only x86-64 has it.
 */
void patched_heap_prepare(void);
