#include "runtime/threads/own-clocks.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "unwind/machine.h"

/* The id of a thread's CPU clock is the inverted tid, above these flags. Tid 0 is the caller. */
#define THREAD_CLOCK_FLAGS 6

struct thread_clocks own_clocks_of(int32_t tid)
{
	struct timespec used = { 0 };

	if (machine_system_call(SYS_clock_gettime, ~(uintptr_t)tid << 3 | THREAD_CLOCK_FLAGS,
				(uintptr_t)&used, 0, 0) != 0)
		return (struct thread_clocks){ 0 };
	return (struct thread_clocks){ timespec_to_ns(used), .known = THREAD_CLOCK_RUNNING };
}

bool own_thread_is_alone(void)
{
	struct stat folder = { 0 };

	/* The folder has two links of its own, and one for each thread. */
	return machine_system_call(SYS_newfstatat, AT_FDCWD, (uintptr_t) "/proc/self/task",
				   (uintptr_t)&folder, 0) == 0 &&
	       folder.st_nlink == 3;
}

static bool read_runnable(uint64_t *runnable)
{
	char text[SCHEDSTAT_SIZE] = "";
	struct schedstat schedstat;
	long file = machine_system_call(SYS_openat, AT_FDCWD, (uintptr_t) "/proc/self/schedstat",
					O_RDONLY | O_CLOEXEC, 0);

	if (file < 0)
		return false;
	machine_system_call(SYS_read, file, (uintptr_t)text, sizeof text - 1, 0);
	machine_system_call(SYS_close, file, 0, 0, 0);
	schedstat = schedstat_parse(text);
	*runnable = schedstat.runnable;
	return schedstat.runs != 0;
}

struct thread_clocks own_clocks_read(bool may_open_file)
{
	uint64_t runnable = 0;
	bool has_runnable = may_open_file && own_thread_is_alone() && read_runnable(&runnable);
	struct rusage usage = { 0 };
	bool has_usage =
		machine_system_call(SYS_getrusage, RUSAGE_THREAD, (uintptr_t)&usage, 0, 0) == 0;
	struct thread_clocks clocks = own_clocks_of(0);

	clocks.runnable = runnable;
	clocks.switches = usage.ru_nvcsw;
	clocks.known |= (has_runnable ? THREAD_CLOCK_RUNNABLE : 0) |
			(has_usage ? THREAD_CLOCK_SWITCHES : 0);
	return clocks;
}
