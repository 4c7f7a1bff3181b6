/*
 * Gives the executable and each library (the modules) an id when an address in it is first
 * recorded, and describes it in the arena. An unloaded library keeps its id, and a different
 * library at the same address gets a new one.
 *
 * Entries are appended and never removed, so no lock is needed. Two threads that see a new module
 * at the same time may both add it, which is harmless. It is signal-safe.
 */
#pragma once

#include "runtime/core/process.h"
#include "unwind/find-object.h"

/* Saves the executable's path early, because the program may later lose access to /proc. */
void module_table_init(void);

/* Returns MODULE_ID_NONE for an address in no module, or if the table is full. Guard held. */
uint32_t module_table_find(uintptr_t address);

/* Hashes the object's name and build id, so the result does not depend on where it is loaded. */
uint64_t module_table_hash_file(const struct dl_find_object *object);

/*
 * Returns a number that changes whenever a library may have been unloaded. A check of a module
 * stays valid for as long as the number is unchanged. It is odd during an unload, when no check
 * stays valid.
 */
uint32_t module_table_unloads(void);

/* Counts the finished unloads, for fast paths that only need to notice a change. */
extern WEFT_SHARED uint32_t weft_module_unloads_done;

/* Call these around dlclose(). */
WEFT_SHARED void weft_module_unload_begin(void);
WEFT_SHARED void weft_module_unload_end(void);

/* In a forked child, ends the unloads that the parent's threads had begun. */
void module_table_after_fork(void);
