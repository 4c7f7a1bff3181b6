/*
 * Notices each library that is loaded, without wrapping dlopen(). The runtime then checks whether
 * the library's calls bypass the wrappers.
 */
#include "runtime/bypass/bypass.h"
#include "wrappers/glibc/real.h"

/*
 * This is gprof's hook. If anything defines it, a library's start-up code calls it after relocation
 * and before the library's constructors. A program that was built with -pg keeps its own.
 */
WEFT_EXPORT void __gmon_start__(void)
{
	weft_bypass_library_starts(CALLER());
}

/* This exists only to show which libraries are bound to libc's definition instead. */
WEFT_EXPORT void __cxa_finalize(void *library)
{
	REAL(__cxa_finalize)(library);
}

__attribute__((destructor)) static void finish(void)
{
	weft_bypass_finish();
}
