/*
 * Drop-in only. To the program, liblttng-ust's descriptors are not there: closing one fails as it
 * would for any unused number, and putting a file in one's place makes liblttng-ust move.
 */
#include <errno.h>
#include <sys/syscall.h>

#include "wrappers/real.h"
#include "wrappers/way.h"

/* liblttng-ust passes each new descriptor through here, and goes on with the one returned. */
WEFT_EXPORT int lttng_ust_add_fd_to_tracker(int descriptor)
{
	return REAL(lttng_ust_add_fd_to_tracker)(weft_descriptor_move(descriptor, REAL(close)));
}

WEFT_EXPORT int close(int descriptor)
{
	if (weft_descriptor_is_lttngs(descriptor)) {
		errno = EBADF;
		return -1;
	}
	return REAL(close)(descriptor);
}

/* Closes the range up to liblttng-ust's last descriptor in it, and moves *@first past that. */
static int close_between(unsigned *first, unsigned last, int flags)
{
	for (int kept; (kept = weft_descriptor_next(*first, last)) >= 0; *first = kept + 1) {
		if ((unsigned)kept > *first && REAL(close_range)(*first, kept - 1, flags) != 0)
			return -1;
	}
	return 0;
}

WEFT_EXPORT int close_range(unsigned first, unsigned last, int flags)
{
	if (first > last || flags & ~CLOSE_RANGE_UNSHARE)
		return REAL(close_range)(first, last, flags);
	if (close_between(&first, last, flags) != 0)
		return -1;
	return first <= last ? REAL(close_range)(first, last, flags) : 0;
}

WEFT_EXPORT void closefrom(int lowest)
{
	unsigned first = lowest < 0 ? 0 : lowest;

	/* One at a time, because this must also work on a kernel without close_range. */
	for (int kept; (kept = weft_descriptor_next(first, ~0U)) >= 0; first = kept + 1) {
		for (; first < (unsigned)kept; first++)
			REAL(syscall)(SYS_close, first);
	}
	REAL(closefrom)(first);
}

static int replace(int source, int target, int flags, bool as_dup2)
{
	if (weft_descriptor_is_lttngs(source)) {
		errno = EBADF;
		return -1;
	}
	if (!weft_descriptor_vacate(target)) {
		errno = EBUSY;
		return -1;
	}
	return as_dup2 ? REAL(dup2)(source, target) : REAL(dup3)(source, target, flags);
}

WEFT_EXPORT int dup2(int source, int target)
{
	return replace(source, target, 0, true);
}

WEFT_EXPORT int dup3(int source, int target, int flags)
{
	return replace(source, target, flags, false);
}
