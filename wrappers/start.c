/*
 * The only constructor in each library of wrappers. If there were several, the linker would choose
 * their order, and link-time optimization would merge them into one that passes on no arguments.
 */
#include "wrappers/start.h"

#include "runtime/bypass/bypass.h"
#include "runtime/memory/mappings.h"
#include "runtime/start/patching.h"
#include "wrappers/attach.h"
#include "wrappers/glibc/mutex.h"
#include "wrappers/glibc/real.h"
#include "wrappers/glibc/rwlock.h"

/* Each drop-in library has the wrappers of one subject. The others' functions are NULL there. */
#define OPTIONAL(function) __attribute__((weak, visibility("hidden"))) __typeof__(function) function

OPTIONAL(attach_begin_process);
OPTIONAL(rwlock_check_assumptions);
OPTIONAL(mutex_check_assumptions);
OPTIONAL(operators_resolve);
OPTIONAL(static_guards_resolve);
OPTIONAL(hook_init);
OPTIONAL(mappings_set_starting);
OPTIONAL(patching_start);
OPTIONAL(patched_heap_prepare);

void wrappers_prepare(void)
{
	real_resolve();
	if (operators_resolve)
		operators_resolve();
	if (static_guards_resolve)
		static_guards_resolve();
	if (rwlock_check_assumptions)
		rwlock_check_assumptions();
	if (mutex_check_assumptions)
		mutex_check_assumptions();
	if (hook_init)
		hook_init();
}

__attribute__((constructor)) static void start(int argc, char **argv, char **environment)
{
	if (attach_begin_process && !attach_begin_process(argc, argv, environment))
		return;
	if (mappings_set_starting)
		mappings_set_starting(true);
	wrappers_prepare();
	if (mappings_set_starting)
		mappings_set_starting(false);
	weft_bypass_start();
	if (patched_heap_prepare)
		patched_heap_prepare();
	if (patching_start)
		patching_start(false);
}
