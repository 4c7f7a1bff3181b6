/*
 * Reads the files that /proc has for a process and its threads. None of them disturbs the process.
 *
 * Reading an open file again is several times cheaper than opening it, so some are kept open. They
 * only ever take descriptors that nothing else in weft is likely to need.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "os/descriptor.h"
#include "sampler/unwinder/stack-walk.h"
#include "weft/threads.h"

struct task_status {
	char state;        /* As ps(1) shows it. */
	int32_t inner_tid; /* The thread's id in its own pid namespace. */
	uint64_t switches;
	char name[THREAD_NAME_SIZE];
};

enum position_result {
	POSITION_BLOCKED,
	POSITION_RUNNING, /* It may also be waiting for a CPU. */
	POSITION_FORBIDDEN,
	POSITION_UNKNOWN,
};

/* Whether /proc is that of our own pid namespace, and the kernel counts runnable time. */
bool proc_files_are_usable(void);

/* Closes *@descriptor unless there are descriptors to spare. */
void proc_files_keep_if_room(Descriptor *descriptor);

/* Reads a short file, and ends @text with a NUL. It sets errno if it fails. */
bool proc_files_read(int folder, const char *path, char *text, size_t size);

/*
 * In these, @tasks is the open folder /proc/PID/task. If they fail, proc_files_task_has_gone() says
 * whether that is because the thread has exited. *@kept is -1 at first.
 */
bool proc_files_read_schedstat(int tasks, pid_t tid, Descriptor *kept, struct schedstat *schedstat);
bool proc_files_read_status(int tasks, pid_t tid, struct task_status *status);
enum position_result proc_files_read_position(int tasks, pid_t tid,
					      struct blocked_position *position);

static inline bool proc_files_task_has_gone(void)
{
	return errno == ENOENT || errno == ESRCH;
}

/* Whether the process is being killed, or has gone. */
bool proc_files_process_is_dying(int tasks);
