/*
 * Keeps liblttng-ust's descriptors out of the program's way. liblttng-ust would take the lowest
 * free numbers, where programs expect their own, so each of its descriptors is moved to a high
 * range as it is made. Only for a number in that range does a wrapper have to query liblttng-ust's
 * list of its descriptors.
 *
 * All of this can run before our constructor, because liblttng-ust's constructor calls it.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "runtime/core/guard.h"
#include "wrappers/dropin/classic.h"
#include "wrappers/dropin/dropin.h"
#include "wrappers/dropin/exclusion.h"

/* The range starts below this, because a fork copies the table up to the highest descriptor. */
#define RANGE_LIMIT 4096

/* The program keeps this many numbers from 0 on, and as many from the last one it asked for. */
#define RANGE_RESERVE 16

#define EXCLUSION_LIMIT_NS (100 * NS_PER_MS)

#define VACATE_LIMIT_NS (2 * NS_PER_S)
#define RESUME_LIMIT_NS (3 * NS_PER_S) /* As long as liblttng-ust waits when a program starts. */
#define VACATE_STEP_NS (5 * NS_PER_MS)

/* liblttng-ust has two sockets for each of at most three session daemons. */
#define SOCKETS_MAX 16

/* liblttng-ust-common exports these. The first calls @close unless the descriptor is listed. */
int lttng_ust_safe_close_fd(int descriptor, int (*close)(int));
void lttng_ust_lock_fd_tracker(void);
void lttng_ust_unlock_fd_tracker(void);

/* The range of all numbers that liblttng-ust has had. It is written under liblttng-ust's lock. */
static int lowest = INT_MAX;
static int highest = -1;

/* The last of liblttng-ust's numbers that the program asked for with dup2(), or -1. */
static int last_requested = -1;
static uint32_t vacating_threads;

/* This stays set, or liblttng-ust would reconnect for ever, and leak a descriptor each time. */
static uint32_t out_of_room;

static int range_start(void)
{
	struct rlimit limit = { .rlim_cur = RANGE_LIMIT };
	int requested = CMM_LOAD_SHARED(last_requested);

	getrlimit(RLIMIT_NOFILE, &limit);

	int end = limit.rlim_cur < INT_MAX / 2 ? (int)limit.rlim_cur : INT_MAX / 2;

	if (requested < 0)
		return MIN(end, RANGE_LIMIT) / 4 * 3;
	/* The program is probably going through the numbers in order, so leave it a wide gap. */
	return requested + MIN(requested, (end - requested) / 2);
}

static bool is_reserved(int descriptor)
{
	int requested = CMM_LOAD_SHARED(last_requested);

	return requested >= 0 && descriptor >= requested && descriptor - requested < RANGE_RESERVE;
}

static int move_to_high_range(int descriptor, int (*real_close)(int))
{
	for (int start = range_start(); start >= RANGE_RESERVE; start /= 2) {
		if (descriptor >= start && !is_reserved(descriptor))
			return descriptor;

		int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, start);

		if (copy >= 0 && !is_reserved(copy)) {
			real_close(descriptor);
			return copy;
		}
		if (copy >= 0)
			real_close(copy);
	}
	return -1;
}

int weft_descriptor_move(int descriptor, int (*real_close)(int))
{
	/* Each of the four libraries calls this in turn, and a descriptor is moved only once. */
	static int last_moved = -1;

	if (descriptor == last_moved && descriptor != CMM_LOAD_SHARED(last_requested))
		return descriptor;

	int saved_errno = errno;

	last_moved = out_of_room ? -1 : move_to_high_range(descriptor, real_close);
	errno = saved_errno;
	if (last_moved < 0)
		CMM_STORE_SHARED(out_of_room, true);
	else
		descriptor = last_moved;
	/* The caller may go on to list a descriptor that could not be moved. */
	if (descriptor < lowest)
		CMM_STORE_SHARED(lowest, descriptor);
	if (descriptor > highest)
		CMM_STORE_SHARED(highest, descriptor);
	return last_moved;
}

/*
 * A new descriptor has a low number for a moment, and a program that closes numbers blindly would
 * close it. So liblttng-ust's opening and the program's closing exclude each other.
 */
void weft_descriptor_begin_closing(void)
{
	if (!weft_thread.is_lttng_thread && !weft_thread.closing_depth++)
		exclusion_enter_or_back_off(&weft_process.closing_threads,
					    &weft_process.opening_threads, EXCLUSION_LIMIT_NS);
}

void weft_descriptor_end_closing(void)
{
	if (!weft_thread.is_lttng_thread && --weft_thread.closing_depth == 0)
		exclusion_leave(&weft_process.closing_threads);
}

void weft_descriptor_begin_opening(void)
{
	if (weft_thread.is_lttng_thread)
		exclusion_enter(&weft_process.opening_threads, &weft_process.closing_threads,
				EXCLUSION_LIMIT_NS);
}

void weft_descriptor_end_opening(void)
{
	if (weft_thread.is_lttng_thread)
		exclusion_leave(&weft_process.opening_threads);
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

static unsigned count_probes(void)
{
	uintptr_t guard = guard_mute();
	unsigned count = classic_count_probes();

	weft_thread.was_rcu_reader = true;
	guard_unmute(guard);
	return count;
}

static int count_listed(void)
{
	int count = 0;

	for (int at = -1; (at = weft_descriptor_next(at + 1, INT_MAX)) >= 0;)
		count++;
	return count;
}

static bool is_socket(int descriptor)
{
	struct stat status;

	return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode);
}

/*
 * liblttng-ust connects again as soon as one socket is shut down. If one of its new sockets were
 * shut down as well, the sessions might never resume. So the sockets are collected first, and
 * liblttng-ust's lock keeps it from opening new ones while they are shut down.
 */
static void disconnect(void)
{
	int sockets[SOCKETS_MAX];
	int count = 0;

	for (int at = -1;
	     count < SOCKETS_MAX && (at = weft_descriptor_next(at + 1, INT_MAX)) >= 0;) {
		if (is_socket(at))
			sockets[count++] = at;
	}
	lttng_ust_lock_fd_tracker();
	while (count > 0)
		shutdown(sockets[--count], SHUT_RDWR);
	lttng_ust_unlock_fd_tracker();
}

/* Sessions resume one by one. The last has started when all descriptors and probes are back. */
static bool have_resumed(uint32_t starts, int descriptors, unsigned probes)
{
	return drain_thread_session_starts() != starts &&
	       drain_thread_probes_at_last_start() >= probes && count_listed() >= descriptors;
}

static void await_unlisted(int descriptor)
{
	uint64_t deadline = clock_monotonic_ns() + VACATE_LIMIT_NS;

	while (is_listed(descriptor) && clock_monotonic_ns() < deadline)
		process_sleep(&vacating_threads, uatomic_read(&vacating_threads), VACATE_STEP_NS);
}

bool weft_descriptor_must_hurry(void)
{
	return weft_thread.is_lttng_thread && uatomic_read(&vacating_threads);
}

/*
 * There is no way to change the number of a descriptor that liblttng-ust uses. But when it loses
 * its session daemon, it closes everything and connects again, and the sessions then resume.
 */
bool weft_descriptor_vacate(int descriptor)
{
	/* A vfork child has a copy of the table, and must leave its parent's sockets alone. */
	if (!weft_descriptor_is_lttngs(descriptor) || !dropin_owns_process())
		return true;

	int saved_errno = errno;
	uint32_t starts = drain_thread_session_starts();
	int descriptors = count_listed();
	unsigned probes = count_probes();

	CMM_STORE_SHARED(last_requested, descriptor);
	uatomic_inc(&vacating_threads);
	disconnect();
	await_unlisted(descriptor);

	/* The sessions have to resume first, or what the program does next would be lost. */
	uint64_t deadline = clock_monotonic_ns() + RESUME_LIMIT_NS;

	while (probes && !have_resumed(starts, descriptors, probes) &&
	       !uatomic_read(&out_of_room) && clock_monotonic_ns() < deadline)
		process_sleep(&out_of_room, false, VACATE_STEP_NS);
	/* If there was no room, a descriptor that could not be moved may have the number again. */
	if (uatomic_read(&out_of_room))
		await_unlisted(descriptor);
	/* The events of other threads in the meantime are lost, and the trace has to say so. */
	if (probes)
		drain_thread_note_gap();
	uatomic_dec(&vacating_threads);
	errno = saved_errno;
	return !is_listed(descriptor);
}
