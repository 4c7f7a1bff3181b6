/*
 * Numbers the executable and the libraries as stacks first touch them, and describes each in the
 * arena. A library that is unloaded keeps its number, and another at its address gets a new one.
 *
 * Entries are appended and never changed, so nobody takes a lock. Two threads that meet a module
 * at once may each add it, which is harmless.
 */
#pragma once

#include "runtime/core/process.h"
#include "unwind/find-object.h"

/* Learns the executable's path, while /proc is still within reach. */
void module_table_init(void);

uint32_t module_table_executable(void);

/* Returns MODULE_ID_NONE for an address in no module, or if the table is full. Guard held. */
uint32_t module_table_find(uintptr_t address);

/* The same for one file wherever it is loaded, going by its name and build id. */
uint64_t module_table_hash_file(const struct dl_find_object *object);

/*
 * Changes whenever a library may have gone; what was checked under one value holds for as long as
 * it is current. Odd during an unload, when nothing does.
 */
uint32_t module_table_unloads(void);

/* For a fast path that only has to notice a change. */
extern WEFT_SHARED uint32_t weft_module_unloads_done;

/* Bracket dlclose. */
WEFT_SHARED void weft_module_unload_begin(void);
WEFT_SHARED void weft_module_unload_end(void);

void module_table_after_fork(void);
