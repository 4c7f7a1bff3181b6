/*
 * After dlclose(), another library may be loaded at the same addresses, so what the runtime knows
 * about them expires. dlopen() is never wrapped: it would take the wrapper for its caller, and so
 * ignore the RUNPATH of the real caller.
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
