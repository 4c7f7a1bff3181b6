/*
 * Only `weft record` has this wrapper. The kernel refuses mlockall() if the whole address space
 * exceeds the limit on locked memory, and the arena alone exceeds the usual limit. If the program
 * would fit without the arena and weft's other tables, the wrapper locks its mappings one by one.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "runtime/core/extents.h"
#include "wrappers/glibc/real.h"

/* The linker puts these around this library's zeroed data, which is mostly tables. */
extern char __bss_start[] __attribute__((visibility("hidden")));
extern char _end[] __attribute__((visibility("hidden")));

static size_t visit_range(uintptr_t start, uintptr_t end, int flags)
{
	if (start >= end)
		return 0;
	/* Like mlockall(), this ignores ranges that cannot be brought into memory. */
	if (flags & MCL_CURRENT)
		mlock2((void *)start, end - start, flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0);
	return end - start;
}

/* Returns the size of all mappings but weft's tables, and locks them if @flags has MCL_CURRENT. */
static size_t visit_mappings(FILE *maps, int flags)
{
	uintptr_t tables_start = roundup((uintptr_t)__bss_start, PAGE_SIZE_MAX);
	uintptr_t tables_end = (uintptr_t)_end & -(uintptr_t)PAGE_SIZE_MAX;
	size_t total = 0;
	uintptr_t start;
	uintptr_t end;

	rewind(maps);
	while (fscanf(maps, "%" SCNxPTR "-%" SCNxPTR "%*[^\n]", &start, &end) == 2) {
		if (start - (uintptr_t)weft_runtime.arena < sizeof(struct arena) ||
		    extents_have_mapping(start))
			continue;
		/* The kernel may have merged the tables' mapping with one of the program's. */
		total += visit_range(start, MIN(end, tables_start), flags) +
			 visit_range(MAX(start, tables_end), end, flags);
	}
	return total;
}

static bool lock_all_but_tables(int flags)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	struct rlimit limit;

	if (!maps)
		return false;

	bool fits = getrlimit(RLIMIT_MEMLOCK, &limit) == 0 &&
		    visit_mappings(maps, 0) <= limit.rlim_cur &&
		    (flags & MCL_FUTURE ? REAL(mlockall)(flags & ~MCL_CURRENT) : munlockall()) == 0;

	if (fits)
		visit_mappings(maps, flags);
	fclose(maps);
	return fits;
}

WEFT_EXPORT int mlockall(int flags)
{
	int saved_errno = errno;
	int result = REAL(mlockall)(flags);
	int cancel_state;

	if (result == 0 || errno != ENOMEM || !weft_runtime.arena || weft_runtime.sandboxed)
		return result;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	result = lock_all_but_tables(flags) ? 0 : -1;
	pthread_setcancelstate(cancel_state, NULL);
	errno = result == 0 ? saved_errno : ENOMEM;
	return result;
}
