/*
 * Notices each library that is loaded or unloaded. dlopen() is never wrapped: it would take the
 * wrapper for its caller, and so ignore the RUNPATH of the real caller.
 */
#include "runtime/bypass/bypass.h"
#include "runtime/core/module-table.h"
#include "wrappers/backend.h"
#include "wrappers/glibc/real.h"

/*
 * This is gprof's hook. If anything defines it, a library's start-up code calls it after relocation
 * and before the library's constructors. The runtime then checks whether the library's calls bypass
 * the wrappers. A program that was built with -pg keeps its own hook.
 */
WEFT_EXPORT void __gmon_start__(void)
{
	backend_library_starts(CALLER());
	weft_bypass_library_starts(CALLER());
}

/*
 * A library calls this before it is unloaded, with an address in itself. The wrapper also shows
 * which libraries are bound to libc's definition instead.
 */
WEFT_EXPORT void __cxa_finalize(void *library)
{
	backend_library_ends((uintptr_t)library);
	REAL(__cxa_finalize)(library);
}

/* Another library may be loaded at the same addresses, so what is known about them expires. */
WEFT_EXPORT int dlclose(void *handle)
{
	weft_module_unload_begin();

	int result = REAL(dlclose)(handle);

	weft_module_unload_end();
	return result;
}

__attribute__((destructor)) static void finish(void)
{
	weft_bypass_finish();
}
