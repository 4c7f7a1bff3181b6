/* The hooks of liblttng-ust-cyg-profile-fast.so, whose events are smaller. See cyg-profile.c. */
#include "wrappers/real.h"
#include "wrappers/way.h"

WEFT_EXPORT void __cyg_profile_func_enter(void *function, void *call_site)
{
	classic_emit(fast_func_entry, function);
	real_hook(__cyg_profile_func_enter, function, call_site);
}

WEFT_EXPORT void __cyg_profile_func_exit(void *function, void *call_site)
{
	classic_emit(fast_func_exit, function);
	real_hook(__cyg_profile_func_exit, function, call_site);
}
