// Hooks for -finstrument-functions that keep the calls to themselves.
static volatile int depth;

__attribute__((no_instrument_function)) void __cyg_profile_func_enter(void *function, void *site)
{
	(void)function;
	(void)site;
	depth++;
}

__attribute__((no_instrument_function)) void __cyg_profile_func_exit(void *function, void *site)
{
	(void)function;
	(void)site;
	depth--;
}
