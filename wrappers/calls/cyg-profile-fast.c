/* The hooks of liblttng-ust-cyg-profile-fast.so, whose classic events are smaller. */
#include "wrappers/calls/cyg-profile.h"

WEFT_EXPORT void __cyg_profile_func_enter(void *function, void *call_site)
{
	hook_run(false, THIS_HOOK(function, call_site), classic_is_on(fast_func_entry),
		 weft_classic_fast_func_entry);
}

WEFT_EXPORT void __cyg_profile_func_exit(void *function, void *call_site)
{
	hook_run(true, THIS_HOOK(function, call_site), classic_is_on(fast_func_exit),
		 weft_classic_fast_func_exit);
}
