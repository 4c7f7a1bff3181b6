/*
 * Wraps the calls that start another program. Each records a launch, so that a report can name a
 * program that was not traced. Before an exec, the drop-in also finishes its events, and an
 * attached process adds to the environment.
 *
 * glibc's variants call each other directly, so every one needs a wrapper. The wrappers may run in
 * a vfork child, which shares its parent's memory.
 */
#include <alloca.h>
#include <errno.h>
#include <stdarg.h>
#if __GLIBC_PREREQ(2, 39)
#include <sys/pidfd.h>
#endif

#include "wrappers/blocking-call.h"

/* Returns whether after_failed_exec() has anything to undo. */
static bool before_exec(const char *path)
{
	weft_launch_note(LAUNCH_EXEC, process_now(), getpid(), getppid(), path, 0);
	return backend_before_exec();
}

static int after_failed_exec(bool paused)
{
	int error = errno;

	weft_launch_note(LAUNCH_EXEC_FAILED, process_now(), getpid(), getppid(), NULL, error);
	if (paused)
		backend_after_failed_exec();
	errno = error;
	return -1;
}

WEFT_EXPORT int execve(const char *path, char *const argv[], char *const environment[])
{
	bool paused = before_exec(path);

	REAL(execve)(path, argv, backend_environment(environment, AT_FDCWD, path, false));
	return after_failed_exec(paused);
}

WEFT_EXPORT int execv(const char *path, char *const argv[])
{
	bool paused = before_exec(path);
	char *const *environment = backend_environment(environ, AT_FDCWD, path, false);

	if (environment == environ)
		REAL(execv)(path, argv);
	else
		REAL(execve)(path, argv, environment);
	return after_failed_exec(paused);
}

WEFT_EXPORT int execvp(const char *file, char *const argv[])
{
	bool paused = before_exec(file);
	char *const *environment = backend_environment(environ, AT_FDCWD, file, true);

	if (environment == environ)
		REAL(execvp)(file, argv);
	else
		REAL(execvpe)(file, argv, environment);
	return after_failed_exec(paused);
}

WEFT_EXPORT int execvpe(const char *file, char *const argv[], char *const environment[])
{
	bool paused = before_exec(file);

	REAL(execvpe)(file, argv, backend_environment(environment, AT_FDCWD, file, true));
	return after_failed_exec(paused);
}

WEFT_EXPORT int execveat(int directory, const char *path, char *const argv[],
			 char *const environment[], int flags)
{
	bool paused = before_exec(path);

	REAL(execveat)
	(directory, path, argv, backend_environment(environment, directory, path, false), flags);
	return after_failed_exec(paused);
}

WEFT_EXPORT int fexecve(int file, char *const argv[], char *const environment[])
{
	bool paused = before_exec(NULL);

	REAL(fexecve)(file, argv, backend_environment(environment, file, "", false));
	return after_failed_exec(paused);
}

enum list_style {
	LIST_PLAIN,
	LIST_SEARCH,
	LIST_WITH_ENVIRONMENT
};

static int exec_list(enum list_style style, const char *path, const char *first, va_list rest)
{
	size_t count = 1;
	va_list counting;

	va_copy(counting, rest);
	/* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): misfires on a second build */
	while (va_arg(counting, char *))
		count++;
	va_end(counting);

	char **argv = alloca((count + 1) * sizeof *argv);

	argv[0] = (char *)first;
	for (size_t i = 1; i <= count; i++)
		argv[i] = va_arg(rest, char *);
	if (style == LIST_WITH_ENVIRONMENT)
		return execve(path, argv, va_arg(rest, char **));
	return style == LIST_SEARCH ? execvp(path, argv) : execv(path, argv);
}

WEFT_EXPORT int execl(const char *path, const char *first, ...)
{
	va_list rest;

	va_start(rest, first);
	exec_list(LIST_PLAIN, path, first, rest);
	va_end(rest);
	return -1;
}

WEFT_EXPORT int execlp(const char *file, const char *first, ...)
{
	va_list rest;

	va_start(rest, first);
	exec_list(LIST_SEARCH, file, first, rest);
	va_end(rest);
	return -1;
}

WEFT_EXPORT int execle(const char *path, const char *first, ...)
{
	va_list rest;

	va_start(rest, first);
	exec_list(LIST_WITH_ENVIRONMENT, path, first, rest);
	va_end(rest);
	return -1;
}

static int spawn(__typeof__(posix_spawn) *real_spawn, pid_t *pid, const char *path,
		 const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,
		 char *const argv[], char *const environment[])
{
	uint64_t time = process_now();
	pid_t unused_pid;
	pid_t *child = pid ? pid : &unused_pid;
	int result = real_spawn(child, path, actions, attributes, argv, environment);

	if (result == 0)
		weft_launch_note(LAUNCH_SPAWN, time, *child, getpid(), path, 0);
	return result;
}

WEFT_EXPORT int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
			    const posix_spawnattr_t *attributes, char *const argv[],
			    char *const environment[])
{
	return spawn(REAL(posix_spawn), pid, path, actions, attributes, argv,
		     backend_environment(environment, AT_FDCWD, path, false));
}

WEFT_EXPORT int posix_spawnp(pid_t *pid, const char *file,
			     const posix_spawn_file_actions_t *actions,
			     const posix_spawnattr_t *attributes, char *const argv[],
			     char *const environment[])
{
	return spawn(REAL(posix_spawnp), pid, file, actions, attributes, argv,
		     backend_environment(environment, AT_FDCWD, file, true));
}

#if __GLIBC_PREREQ(2, 39)
static int spawn_with_pidfd(__typeof__(pidfd_spawn) *real_spawn, int *pidfd, const char *path,
			    const posix_spawn_file_actions_t *actions,
			    const posix_spawnattr_t *attributes, char *const argv[],
			    char *const environment[])
{
	uint64_t time = process_now();
	int result = real_spawn(pidfd, path, actions, attributes, argv, environment);

	if (result != 0)
		return result;

	/*
	 * pidfd_getpid() reads /proc, which a sandbox may forbid. A child whose pid is unknown is
	 * recorded like the shell of system().
	 */
	int saved_errno = errno;
	pid_t child = pidfd && !weft_runtime.sandboxed ? pidfd_getpid(*pidfd) : -1;

	if (child > 0)
		weft_launch_note(LAUNCH_SPAWN, time, child, getpid(), path, 0);
	else
		weft_launch_note(LAUNCH_SHELL, time, 0, getpid(), path, 0);
	errno = saved_errno;
	return 0;
}

WEFT_EXPORT int pidfd_spawn(int *pidfd, const char *path, const posix_spawn_file_actions_t *actions,
			    const posix_spawnattr_t *attributes, char *const argv[],
			    char *const environment[])
{
	return spawn_with_pidfd(REAL(pidfd_spawn), pidfd, path, actions, attributes, argv,
				backend_environment(environment, AT_FDCWD, path, false));
}

WEFT_EXPORT int pidfd_spawnp(int *pidfd, const char *file,
			     const posix_spawn_file_actions_t *actions,
			     const posix_spawnattr_t *attributes, char *const argv[],
			     char *const environment[])
{
	return spawn_with_pidfd(REAL(pidfd_spawnp), pidfd, file, actions, attributes, argv,
				backend_environment(environment, AT_FDCWD, file, true));
}
#endif

/* system() and popen() spawn their shell inside glibc, where no wrapper sees it. */
WEFT_EXPORT int system(const char *command)
{
	weft_launch_note(LAUNCH_SHELL, process_now(), 0, getpid(), command, 0);
	return BLOCKING(WAIT_CHILD, REAL(system)(command), .type = OUTCOME_SYSTEM, .text = command);
}

WEFT_EXPORT FILE *popen(const char *command, const char *mode)
{
	uint64_t time = process_now();
	FILE *stream = REAL(popen)(command, mode);

	if (stream)
		weft_launch_note(LAUNCH_SHELL, time, 0, getpid(), command, 0);
	return stream;
}
