/*
 * liblttng-ust would take the lowest free descriptors, where programs expect their own. They are
 * moved to a high range as they are made, and only numbers in that range cost the program
 * anything: for those, liblttng-ust's own list of its descriptors is asked.
 *
 * All of this can run before our constructor, from liblttng-ust's.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "wrappers/dropin/dropin.h"

/* The kernel's table, which every fork copies, reaches as far as the highest number. */
#define RANGE_LIMIT 4096
#define RANGE_ROOM 256

#define VACATE_LIMIT_NS (2 * NS_PER_S)
#define VACATE_QUIET_NS (50 * NS_PER_MS)

/* In liblttng-ust-common, for liblttng-ust-fd.so. Calls @close unless the descriptor is listed. */
int lttng_ust_safe_close_fd(int descriptor, int (*close)(int));

/* Every number that was ever handed out lies in here. Written under liblttng-ust's lock. */
static int lowest = INT_MAX;
static int highest = -1;

/* The last number that the program wanted for itself. */
static int wanted = -1;
static uint32_t moves;

static int range_start(void)
{
	struct rlimit limit = { .rlim_cur = RANGE_LIMIT };
	int taken = CMM_LOAD_SHARED(wanted);

	getrlimit(RLIMIT_NOFILE, &limit);

	int end = limit.rlim_cur < INT_MAX / 2 ? (int)limit.rlim_cur : INT_MAX / 2;

	if (taken < 0)
		return MIN(end, RANGE_LIMIT) / 4 * 3;
	/* The program is probably working its way along the numbers: get well clear of it. */
	return end - taken > RANGE_ROOM ? taken + MIN(taken, (end - taken) / 2) : taken / 2;
}

int weft_descriptor_move(int descriptor, int (*real_close)(int))
{
	int saved_errno = errno;
	int start = range_start();
	int copy = descriptor < start ? fcntl(descriptor, F_DUPFD_CLOEXEC, start) : -1;

	if (copy >= 0) {
		real_close(descriptor);
		descriptor = copy;
	}
	uatomic_inc(&moves);
	if (descriptor < lowest)
		CMM_STORE_SHARED(lowest, descriptor);
	if (descriptor > highest)
		CMM_STORE_SHARED(highest, descriptor);
	errno = saved_errno;
	return descriptor;
}

static int leave_open(int descriptor)
{
	(void)descriptor;
	return 0;
}

static bool is_listed(int descriptor)
{
	int saved_errno = errno;
	bool listed = lttng_ust_safe_close_fd(descriptor, leave_open) != 0;

	errno = saved_errno;
	return listed;
}

bool weft_descriptor_is_lttngs(int descriptor)
{
	return descriptor >= CMM_LOAD_SHARED(lowest) && descriptor <= CMM_LOAD_SHARED(highest) &&
	       is_listed(descriptor);
}

int weft_descriptor_next(unsigned first, unsigned last)
{
	for (int at = CMM_LOAD_SHARED(lowest); at <= CMM_LOAD_SHARED(highest); at++) {
		if ((unsigned)at >= first && (unsigned)at <= last && is_listed(at))
			return at;
	}
	return -1;
}

/*
 * liblttng-ust cannot be told of a new number. But when it loses its session daemon, it closes
 * everything and connects again, and the sessions then resume.
 */
bool weft_descriptor_vacate(int descriptor)
{
	/* A vfork child has a copy of the table, and must leave its parent's sockets alone. */
	if (!weft_descriptor_is_lttngs(descriptor) || !dropin_owns_process())
		return true;

	uint64_t deadline = clock_monotonic_ns() + VACATE_LIMIT_NS;
	int saved_errno = errno;
	uint32_t seen;

	CMM_STORE_SHARED(wanted, descriptor);
	for (int at = -1; (at = weft_descriptor_next(at + 1, INT_MAX)) >= 0;)
		shutdown(at, SHUT_RDWR);
	/* Each new descriptor is low for a moment, so the program waits until they are all made. */
	do {
		seen = uatomic_read(&moves);
		process_sleep(&moves, seen, VACATE_QUIET_NS);
	} while ((is_listed(descriptor) || uatomic_read(&moves) != seen) &&
		 clock_monotonic_ns() < deadline);
	errno = saved_errno;
	return !is_listed(descriptor);
}
