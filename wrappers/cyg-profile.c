/*
 * The hooks of -finstrument-functions, in liblttng-ust-cyg-profile.so. They pass the call on, so
 * that this library and the fast one work together in either order.
 */
#include "wrappers/real.h"
#include "wrappers/way.h"

WEFT_EXPORT void __cyg_profile_func_enter(void *function, void *call_site)
{
	classic_emit(func_entry, function, call_site);
	real_hook(__cyg_profile_func_enter, function, call_site);
}

WEFT_EXPORT void __cyg_profile_func_exit(void *function, void *call_site)
{
	classic_emit(func_exit, function, call_site);
	real_hook(__cyg_profile_func_exit, function, call_site);
}
