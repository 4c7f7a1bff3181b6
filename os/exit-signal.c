#include "os/exit-signal.h"

#include <glib.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "os/proc.h"

/* A copy of the kernel's struct pidfd_info, which older headers lack. */
struct process_info {
	uint64_t mask;
	uint64_t cgroup;
	uint32_t ids[11];
	int32_t status;
};

#define PROCESS_GET_INFO _IOWR(0xff, 11, struct process_info)
#define PROCESS_INFO_EXIT (1 << 3)

/* The index of exit_code in /proc/PID/stat, counted from the state, which follows the name. */
#define STATUS_FIELD 49

/* The state X means that the zombie is being reaped. The pidfd may not have its status yet. */
static int status_of_zombie(pid_t pid)
{
	g_autofree char *text = proc_read(pid, "stat");

	if (!text || !strrchr(text, ')'))
		return 0;

	g_auto(GStrv) fields = g_strsplit(strrchr(text, ')') + 2, " ", -1);

	return g_strv_length(fields) > STATUS_FIELD && (*fields[0] == 'Z' || *fields[0] == 'X')
		       ? (int)strtol(fields[STATUS_FIELD], NULL, 10)
		       : 0;
}

int exit_signal_of(pid_t pid, int pidfd)
{
	struct process_info info = { .mask = PROCESS_INFO_EXIT };
	int status = status_of_zombie(pid);

	if (!status && ioctl(pidfd, PROCESS_GET_INFO, &info) == 0 && info.mask & PROCESS_INFO_EXIT)
		status = info.status;
	return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}
