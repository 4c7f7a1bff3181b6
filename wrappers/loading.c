/*
 * Learns of each library that is loaded, although dlopen is never wrapped, so that
 * runtime/bypass/bypass.c can examine it.
 */
#include "runtime/bypass/bypass.h"
#include "wrappers/glibc/real.h"

/*
 * gprof's hook. The start-up code of a library calls it if anything defines it: after relocation,
 * and before the library's constructors. A program that was built with -pg keeps its own.
 */
WEFT_EXPORT void __gmon_start__(void)
{
	weft_bypass_library_starts(CALLER());
}

/* It is defined only to see which libraries find libc's instead. */
WEFT_EXPORT void __cxa_finalize(void *library)
{
	REAL(__cxa_finalize)(library);
}

__attribute__((destructor)) static void finish(void)
{
	weft_bypass_finish();
}
