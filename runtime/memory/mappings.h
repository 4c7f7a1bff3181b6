/* Records the calls that map and unmap memory. Each function takes the guard itself. */
#pragma once

#include "runtime/core/process.h"
#include "unwind/find-object.h"

/* The linker puts this at the end of this library, and __ehdr_start at its start. */
extern char _end[] __attribute__((visibility("hidden")));

static inline bool mappings_are_recorded(void)
{
	return weft_runtime.settings.memory != MEMORY_OFF;
}

static inline bool mappings_caller_is_weft(uintptr_t caller)
{
	return caller >= (uintptr_t)&__ehdr_start && caller < (uintptr_t)_end;
}

void mappings_begin_image(void);

/*
 * A look-up that fails at start-up is the first to call the program's malloc(), which may then map
 * the arena for all later blocks. So while this is set, the calls of a muted thread are recorded.
 */
void mappings_set_starting(bool is_on);

/* Marks anonymous memory that weft has mapped for itself, so that /proc shows whose it is. */
void mappings_mark_own(void *address, size_t size);

/*
 * Records a call that has succeeded. @entry needs only its flags, its ranges and, if it removes a
 * range, @began. @allocator is the address of the malloc() that the program uses.
 */
void mappings_record(struct mapping_entry entry, uintptr_t caller, uintptr_t allocator);
