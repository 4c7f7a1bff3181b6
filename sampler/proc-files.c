#include "sampler/proc-files.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

/* Of the descriptors beyond this many, the sampler keeps at most half. */
#define SPARE_DESCRIPTORS 128

/* A status has about 1.5 KiB, and more with many groups or CPUs. */
#define STATUS_SIZE (16 << 10)

#define PATH_SIZE 32

/* These are positions in a stat file, counted from the name, and the kernel's flag PF_SIGNALED. */
#define STAT_FLAGS 7
#define STAT_PENDING 29
#define TASK_SIGNALLED 0x400

static bool read_open_file(int file, char *text, size_t size)
{
	ssize_t length = file < 0 ? -1 : pread(file, text, size - 1, 0);

	text[MAX(length, 0)] = '\0';
	return length >= 0;
}

bool proc_files_read(int folder, const char *path, char *text, size_t size)
{
	g_auto(Descriptor) file = openat(folder, path, O_RDONLY | O_CLOEXEC);

	return read_open_file(file, text, size);
}

bool proc_files_are_usable(void)
{
	g_autofree char *self = g_file_read_link("/proc/self", NULL);
	char text[SCHEDSTAT_SIZE];

	return self && strtol(self, NULL, 10) == getpid() &&
	       proc_files_read(AT_FDCWD, "/proc/self/schedstat", text, sizeof text) &&
	       schedstat_parse(text).runs;
}

/* A new descriptor has the lowest free number, so that number says how many are in use. */
void proc_files_keep_if_room(Descriptor *descriptor)
{
	static struct rlimit limit;

	if (!limit.rlim_cur)
		getrlimit(RLIMIT_NOFILE, &limit);
	if (*descriptor >= 0 && 2 * (rlim_t)*descriptor + SPARE_DESCRIPTORS > limit.rlim_cur)
		descriptor_close(descriptor);
}

static const char *task_path(char *path, pid_t tid, const char *name)
{
	g_snprintf(path, PATH_SIZE, "%d/%s", tid, name);
	return path;
}

bool proc_files_read_schedstat(int tasks, pid_t tid, Descriptor *kept, struct schedstat *schedstat)
{
	char path[PATH_SIZE], text[SCHEDSTAT_SIZE];

	if (*kept < 0)
		*kept = openat(tasks, task_path(path, tid, "schedstat"), O_RDONLY | O_CLOEXEC);

	bool is_read = read_open_file(*kept, text, sizeof text);

	proc_files_keep_if_room(kept);
	*schedstat = schedstat_parse(text);
	return is_read;
}

/* Returns the last number on the line that starts with @key, or @fallback. */
static uint64_t find_number(const char *status, const char *key, uint64_t fallback)
{
	const char *line = strstr(status, key);
	const char *tab = line ? memrchr(line, '\t', 1 + strcspn(line + 1, "\n")) : NULL;

	return tab ? strtoull(tab, NULL, 10) : fallback;
}

/* The name is the first line. The kernel escapes its newlines and backslashes, and nothing else. */
static void parse_name(const char *status, char *name)
{
	const char *at = status + MIN(strlen("Name:\t"), strlen(status));

	for (size_t i = 0; i < THREAD_NAME_SIZE - 1 && *at && *at != '\n'; i++, at++) {
		name[i] = *at;
		if (*at == '\\' && at[1] && *++at == 'n')
			name[i] = '\n';
	}
}

bool proc_files_read_status(int tasks, pid_t tid, struct task_status *status)
{
	char path[PATH_SIZE], text[STATUS_SIZE];

	if (!proc_files_read(tasks, task_path(path, tid, "status"), text, sizeof text))
		return false;

	const char *state = strstr(text, "\nState:\t");

	*status = (struct task_status){
		.inner_tid = (int32_t)find_number(text, "\nNSpid:", tid),
		.switches = find_number(text, "\nvoluntary_ctxt_switches:", 0),
	};
	if (state)
		status->state = state[strlen("\nState:\t")];
	parse_name(text, status->name);
	return true;
}

enum position_result proc_files_read_position(int tasks, pid_t tid,
					      struct blocked_position *position)
{
	char path[PATH_SIZE], text[256];
	char *at = text;

	if (!proc_files_read(tasks, task_path(path, tid, "syscall"), text, sizeof text))
		return errno == EPERM || errno == EACCES ? POSITION_FORBIDDEN : POSITION_UNKNOWN;
	if (g_str_has_prefix(text, "running"))
		return POSITION_RUNNING;
	*position = (struct blocked_position){ .number = strtoll(text, &at, 10) };
	for (size_t i = 0; position->number >= 0 && i < SYSTEM_CALL_ARGUMENTS; i++)
		position->arguments[i] = strtoull(at, &at, 16);
	position->sp = strtoull(at, &at, 16);
	position->pc = strtoull(at, &at, 16);
	return POSITION_BLOCKED;
}

/* The main thread has SIGKILL pending at first, and is then marked as killed by a signal. */
bool proc_files_process_is_dying(int tasks)
{
	char text[1024];

	if (!proc_files_read(tasks, "../stat", text, sizeof text) || !strrchr(text, ')'))
		return true;

	g_auto(GStrv) fields = g_strsplit(strrchr(text, ')'), " ", -1);

	if (g_strv_length(fields) <= STAT_PENDING)
		return true;
	return g_ascii_strtoull(fields[STAT_PENDING], NULL, 10) & 1 << (SIGKILL - 1) ||
	       g_ascii_strtoull(fields[STAT_FLAGS], NULL, 10) & TASK_SIGNALLED;
}
