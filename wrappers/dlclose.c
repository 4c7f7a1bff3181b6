/*
 * After dlclose another library may come to the same addresses, so what was learnt about them
 * expires. dlopen is never wrapped: it would take the wrapper for its caller, and lose the real
 * one's RUNPATH.
 */
#include "runtime/core/module-table.h"
#include "wrappers/glibc/real.h"

WEFT_EXPORT int dlclose(void *handle)
{
	weft_module_unload_begin();

	int result = REAL(dlclose)(handle);

	weft_module_unload_end();
	return result;
}
