#include "runtime/start/init.h"

#include "runtime/blocking/blocking.h"
#include "runtime/bypass/bypass-table.h"
#include "runtime/bypass/bypass.h"
#include "runtime/calls/call-thread.h"
#include "runtime/core/module-table.h"
#include "runtime/cpu/cpu-timer.h"
#include "runtime/heap/heap.h"
#include "runtime/locks/holds.h"
#include "runtime/locks/lock-fork.h"
#include "runtime/locks/lock-table.h"
#include "runtime/memory/mappings.h"
#include "runtime/memory/own-pages.h"
#include "runtime/threads/life.h"

static void begin_image(void)
{
	weft_runtime.arena->locks_off = weft_runtime.settings.locks == LOCKS_OFF;
	heap_begin_image();
	mappings_begin_image();
	own_pages_begin_image();
	cpu_timer_begin_image();
	life_begin_image();
	blocking_begin_image();
	bypass_table_begin_image();
}

static void begin_thread(void)
{
	life_ensure();
	if (weft_runtime.settings.cpu_hz)
		cpu_timer_ensure();
}

static void end_thread(void)
{
	cpu_timer_end_thread();
	holds_end_thread();
	life_end();
}

void runtime_end_recording(void)
{
	cpu_timer_stop_all();
	if (weft_runtime.sandboxed)
		return;
	heap_forget();
	wakers_leave();
	process_forget_arena();
}

void runtime_forget(void)
{
	/* A library may have been unloaded unseen, and this empties the caches that care. */
	weft_module_unload_begin();
	weft_module_unload_end();
	process_forget_arena();
	heap_forget();
	call_thread_free_unused();
	lock_table_forget();
	lock_fork_forget();
	file_table_forget();
	bypass_table_forget();
}

bool runtime_init(int argc, char **argv, enum clock_source clock)
{
	static const struct process_hooks hooks = {
		.begin_image = begin_image,
		.begin_thread = begin_thread,
		.end_thread = end_thread,
		.before_unload = bypass_before_unload,
	};

	return process_init(argc, argv, clock, &hooks) && lock_fork_init();
}
