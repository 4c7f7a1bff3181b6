#include "attach/refusals.h"

#include <elf.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "analysis/for-each.h"
#include "attach/glibc.h"
#include "attach/injector.h"
#include "os/proc.h"
#include "privileges/credentials.h"

#define YAMA_SETTING "/proc/sys/kernel/yama/ptrace_scope"
#define START_IT "start the program with 'weft record'"

enum yama_scope {
	YAMA_CLASSIC,
	YAMA_ANCESTORS,
	YAMA_ADMINISTRATORS,
	YAMA_NOBODY,
};

static enum yama_scope read_yama_scope(void)
{
	g_autofree char *text = NULL;

	return g_file_get_contents(YAMA_SETTING, &text, NULL, NULL) ? strtol(text, NULL, 10)
								    : YAMA_CLASSIC;
}

/* The kernel says only that access is denied, so this goes through its reasons in turn. */
static bool explain_denial(const RemoteProcess *process, GError **error)
{
	pid_t pid = process->pid;
	uid_t user = (uid_t)remote_process_status(process, process->tid, "Uid");
	g_autofree char *name = credentials_name(user);
	enum yama_scope scope = read_yama_scope();
	struct stat memory;

	if (scope == YAMA_NOBODY)
		return fail(
			error,
			"Yama forbids all tracing until the next boot, as kernel.yama.ptrace_scope is 3; " START_IT);
	if (geteuid() == 0)
		return fail(
			error,
			"root may not trace process %d here; in a container, add the capability SYS_PTRACE, or run weft on the host",
			pid);
	if (user != geteuid())
		return fail(
			error,
			"process %d belongs to another user (%s); run weft as that user, or as root",
			pid, name);
	if (fstatat(process->tasks, "../mem", &memory, 0) == 0 && memory.st_uid != user)
		return fail(
			error,
			"process %d has changed its user or made itself undumpable, so only root may trace it; run weft as root",
			pid);
	if (scope != YAMA_CLASSIC)
		return fail(
			error,
			"Yama lets only root trace process %d, as kernel.yama.ptrace_scope is %d; run weft as root, or allow it with: sudo sysctl kernel.yama.ptrace_scope=0",
			pid, scope);
	return fail(
		error,
		"this user may not trace process %d, which may have other groups or capabilities; run weft as root",
		pid);
}

static bool check_tracers(const RemoteProcess *process, GError **error)
{
	pid_t tracer = (pid_t)remote_process_status(process, process->tid, "TracerPid");
	g_autofree char *name = tracer ? proc_read(tracer, "comm") : NULL;
	g_autofree char *printable = name ? g_strescape(g_strchomp(name), NULL) : NULL;

	return !name ||
	       fail(error,
		    "process %d is being traced by %s (pid %d), and can have only one tracer; detach that first",
		    process->pid, printable, tracer);
}

static bool check_architecture(const RemoteProcess *process, GError **error)
{
	extern const Elf64_Ehdr __ehdr_start;
	g_autoptr(GArray) mappings = mappings_read(process->tasks, process->tid);
	Elf64_Ehdr header;

	if (!mappings->len)
		return fail(error, "process %d is ending, or is a thread of the kernel",
			    process->pid);
	/* The kernel gives each process the vDSO of its architecture. */
	for_each_element(const struct mapping *, mapping, mappings) {
		if (g_str_equal(mapping->path, "[vdso]") &&
		    remote_process_read(process, mapping->start, &header, sizeof header) &&
		    (header.e_machine != __ehdr_start.e_machine ||
		     header.e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS]))
			return fail(
				error,
				"process %d is built for another architecture than weft; use a build of the program for x86-64",
				process->pid);
	}
	return true;
}

static bool check_c_library(const RemoteProcess *process, const Library *library, GError **error)
{
	struct glibc glibc;
	enum glibc_result result = glibc_find(process, &glibc);
	pid_t pid = process->pid;

	/* This is where musl's dynamic linker starts. */
	if (result == GLIBC_ABSENT && remote_process_find_exporter(process, "_dlstart") >= 0)
		return fail(
			error,
			"process %d uses musl, and weft needs glibc; run a build of the program for glibc",
			pid);
	if (result == GLIBC_ABSENT)
		return fail(
			error,
			"process %d is statically linked, so weft cannot be loaded into it; link it dynamically",
			pid);
	if (result == GLIBC_STARTING)
		return true;

	g_autoptr(GBytes) names = remote_process_names(process, glibc.libc);
	unsigned version = glibc_newest_version(names);

	if (version < library->glibc_version)
		return fail(
			error,
			"process %d has glibc 2.%u, and this build of weft needs 2.%u; run the program on a newer system, or build weft on its own if that has at least glibc 2.34",
			pid, version, library->glibc_version);
	return result == GLIBC_FOUND ||
	       fail(error, "weft does not know the insides of glibc 2.%u in process %d; " START_IT,
		    version, pid);
}

static bool check_shadow_stack(const RemoteProcess *process, GError **error)
{
	g_autofree char *status = remote_process_file(process, process->tid, "status");

	return !strstr(status, "\nx86_Thread_features:\tshstk") ||
	       fail(error,
		    "process %d has a hardware shadow stack, on which weft cannot borrow a thread; " START_IT,
		    process->pid);
}

static bool read_status(const RemoteProcess *process, struct attach_status *status)
{
	int module = remote_process_find_exporter(process, ATTACH_STATUS);

	return module >= 0 &&
	       remote_process_read(process,
				   remote_process_symbol(process, module, ATTACH_STATUS).address,
				   status, sizeof *status);
}

char *refusals_find_collector(const RemoteProcess *process)
{
	struct attach_status status;

	return read_status(process, &status) && status.magic == ARENA_MAGIC && *status.collector
		       ? g_strndup(status.collector, sizeof status.collector)
		       : NULL;
}

static bool check_earlier_recording(const RemoteProcess *process, GError **error)
{
	struct attach_status status = { 0 };

	if (proc_preload(process->pid) != PRELOAD_RECORD)
		return true;
	if (!read_status(process, &status) || status.magic != ARENA_MAGIC)
		return fail(
			error,
			"process %d has the library of another version of weft; use that version, or restart the program",
			process->pid);

	g_autofree char *collector = refusals_find_collector(process);
	g_autofree char *sockets =
		collector ? remote_process_file(process, process->tid, "net/unix") : NULL;

	return !collector || !strstr(sockets, collector) ||
	       fail(error,
		    "process %d runs under 'weft record' already; 'weft top -i' with that recording's folder shows it",
		    process->pid);
}

bool refusals_check(pid_t pid, const Library *library, GError **error)
{
	g_auto(RemoteProcess) process = { 0 };

	if (!injector_check_machine(error))
		return false;
	if (!remote_process_init(&process, pid)) {
		if (errno == EACCES || errno == EPERM)
			return explain_denial(&process, error);
		return process.tid && errno == ESRCH
			       ? fail(error, "process %d is ending, or is a thread of the kernel",
				      pid)
			       : fail(error, "process %d has ended, or /proc does not show it",
				      pid);
	}
	return check_architecture(&process, error) && check_c_library(&process, library, error) &&
	       check_earlier_recording(&process, error) && check_tracers(&process, error) &&
	       check_shadow_stack(&process, error) && injector_check_filters(&process, error);
}
