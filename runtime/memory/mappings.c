#include "runtime/memory/mappings.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/core/guard.h"
#include "runtime/core/module-table.h"
#include "runtime/core/ring.h"
#include "runtime/core/stack-table.h"
#include "unwind/machine.h"

static bool is_starting;

void mappings_set_starting(bool is_on)
{
	is_starting = is_on;
}

void mappings_begin_image(void)
{
	struct arena_memory *shared = &weft_runtime.arena->memory;

	shared->is_on = mappings_are_recorded();
	shared->is_forked = weft_runtime.images && !weft_runtime.arena->is_attached;
	shared->own_start = (uintptr_t)&__ehdr_start;
	shared->own_end = (uintptr_t)_end;
	/* The kernel would merge this library's zeroed data with a mapping just above it. */
	if (shared->is_on && !shared->is_forked)
		mappings_mark_own((void *)((shared->own_end - 1) & -(uintptr_t)getpagesize()), 1);
}

/*
 * This advice changes only how such memory is read back from swap. It also keeps the kernel from
 * merging the mapping with the program's, and it lasts across a fork.
 */
void mappings_mark_own(void *address, size_t size)
{
	if (!process_begin_system_calls())
		return;
	machine_system_call(SYS_madvise, (uintptr_t)address, size, MADV_RANDOM, 0);
	process_end_system_calls();
}

static bool is_same_module(uintptr_t first, uintptr_t second)
{
	uint32_t module = module_table_find(first);

	return module != MODULE_ID_NONE && module == module_table_find(second);
}

static void record(struct mapping_entry entry, uintptr_t caller, uintptr_t allocator)
{
	struct guard guard;

	if (!guard_enter_with_slot(&guard))
		return;
	entry.type = MEMORY_MAPPING;
	if (entry.size && is_same_module(caller, allocator))
		entry.flags |= MAPPING_BY_ALLOCATOR;
	entry.stack = stack_table_capture(guard.slot, caller);
	thread_refresh_name(guard.slot);
	entry.time = clock_ticks_in_order(weft_runtime.clock);
	if (!entry.began)
		entry.began = entry.time;

	void *room = ring_reserve(&guard.slot->ring, sizeof entry);

	if (room) {
		memcpy(room, &entry, sizeof entry);
		ring_commit(&guard.slot->ring, sizeof entry);
	}
	guard_leave(&guard);
}

void mappings_record(struct mapping_entry entry, uintptr_t caller, uintptr_t allocator)
{
	if (!is_starting || !guard_is_muted()) {
		record(entry, caller, allocator);
		return;
	}
	/* Recording may map memory for weft, with the thread muted again. That stays unrecorded. */
	is_starting = false;
	guard_unmute(0);
	record(entry, caller, allocator);
	guard_mute();
	is_starting = true;
}
