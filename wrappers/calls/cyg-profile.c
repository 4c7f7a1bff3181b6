/* The hooks of -finstrument-functions, for `weft record` and in liblttng-ust-cyg-profile.so. */
#include "wrappers/calls/cyg-profile.h"

#ifndef WEFT_DROPIN
#define weft_classic_func_entry NULL
#define weft_classic_func_exit NULL
#endif

WEFT_EXPORT void __cyg_profile_func_enter(void *function, void *call_site)
{
	hook_run(false, THIS_HOOK(function, call_site), classic_is_on(func_entry),
		 weft_classic_func_entry);
}

WEFT_EXPORT void __cyg_profile_func_exit(void *function, void *call_site)
{
	hook_run(true, THIS_HOOK(function, call_site), classic_is_on(func_exit),
		 weft_classic_func_exit);
}
