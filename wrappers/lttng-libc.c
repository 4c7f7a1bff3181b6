/* Only the drop-in has these wrappers. They behave differently when liblttng-ust calls them. */
#include "runtime/core/guard.h"
#include "wrappers/backend.h"
#include "wrappers/glibc/real.h"

/*
 * liblttng-ust keeps pointers to its variables, and reads them again in each forked child. By then
 * a service may have written its process title over the environment, so liblttng-ust gets copies.
 */
WEFT_EXPORT char *getenv(const char *name)
{
	if (caa_unlikely(!weft_lttng_has_started))
		return weft_lttng_keep_variable(REAL(getenv)(name), CALLER());
	return REAL(getenv)(name);
}

/*
 * lttng_ust_tracef() and lttng_ust_tracelog() format their message with vasprintf(). Its call to
 * malloc comes from libc and would pass for the program's, while liblttng-ust's call to free is
 * hidden. The guard hides the allocation too.
 */
static NOINLINE int format_guarded(char **text, bool is_checked, int flag, const char *format,
				   va_list arguments)
{
	struct guard guard;
	bool is_guarded = guard_enter(&guard);
	int length = is_checked ? REAL(__vasprintf_chk)(text, flag, format, arguments)
				: REAL(vasprintf)(text, format, arguments);

	if (is_guarded)
		guard_leave(&guard);
	return length;
}

/* Its name in C differs, because _FORTIFY_SOURCE defines vasprintf() inline. */
WEFT_EXPORT int vasprintf_wrapper(char **text, const char *format,
				  va_list arguments) __asm__("vasprintf");

int vasprintf_wrapper(char **text, const char *format, va_list arguments)
{
	if (dropin_is_lttng(CALLER()))
		return format_guarded(text, false, 0, format, arguments);
	return REAL(vasprintf)(text, format, arguments);
}

WEFT_EXPORT int __vasprintf_chk(char **text, int flag, const char *format, va_list arguments)
{
	if (dropin_is_lttng(CALLER()))
		return format_guarded(text, true, flag, format, arguments);
	return REAL(__vasprintf_chk)(text, flag, format, arguments);
}
