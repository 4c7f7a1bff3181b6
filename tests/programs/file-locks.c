/* Waits for file locks and for the lock of a stream. The arguments name the cases. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>

#include "cases.h"

static int open_file(const char *name)
{
	int file = open(name, O_RDWR | O_CREAT, 0600);

	CHECK(file >= 0);
	return file;
}

/* Returns once the process's main thread has been in this system call for HOLD_MS. */
static void await_call(pid_t pid, long call, long second_argument)
{
	char path[64];
	char line[256];

	snprintf(path, sizeof path, "/proc/%d/syscall", pid);
	for (long number = -1, second = 0; number != call || second != second_argument;) {
		FILE *file = fopen(path, "r");
		char *rest;

		CHECK(file && fgets(line, sizeof line, file) && fclose(file) == 0);
		number = strtol(line, &rest, 10);
		(void)!strtoul(rest, &rest, 16);
		second = strtol(rest, NULL, 16);
		usleep(500);
	}
	sleep_ms(HOLD_MS);
}

static pid_t spawn(void (*routine)(void))
{
	pid_t child = fork();

	if (child == 0) {
		routine();
		exit(0);
	}
	return child;
}

static KEEP void want_flock(void)
{
	CHECK(flock(open_file("whole"), LOCK_EX) == 0);
}

static KEEP void hold_flock(void)
{
	int file = open_file("whole");

	CHECK(flock(file, LOCK_EX) == 0);

	pid_t child = spawn(want_flock);

	await_call(child, SYS_flock, LOCK_EX);
	CHECK(flock(file, LOCK_UN) == 0);
	reap(child);
}

#define lock_bytes(file, command, type, start, length) \
	fcntl(file, command,                           \
	      &(struct flock){ .l_type = (type), .l_start = (start), .l_len = (length) })

static KEEP void want_record(void)
{
	CHECK(lock_bytes(open_file("records"), F_SETLKW, F_RDLCK, 150, 10) == 0);
}

static KEEP void hold_other_record(int file)
{
	CHECK(lock_bytes(file, F_SETLKW, F_WRLCK, 0, 100) == 0);
}

/* The waiter wants the middle of the second record. The first is held for longer, and is no cause.
 */
static KEEP void hold_record(void)
{
	int file = open_file("records");

	hold_other_record(file);
	CHECK(lock_bytes(file, F_SETLK, F_RDLCK, 100, 20) == 0);
	CHECK(lock_bytes(file, F_SETLK, F_WRLCK, 120, 100) == 0);

	pid_t child = spawn(want_record);

	await_call(child, SYS_fcntl, F_SETLKW);
	CHECK(lock_bytes(file, F_SETLK, F_UNLCK, 0, 0) == 0);
	reap(child);
}

static KEEP void want_lockf(void)
{
	CHECK(lockf(open_file("section"), F_LOCK, 0) == 0);
}

static KEEP void hold_until_close(void)
{
	int file = open_file("section");

	CHECK(lockf(file, F_TLOCK, 0) == 0);

	pid_t child = spawn(want_lockf);

	await_call(child, SYS_fcntl, F_SETLKW);
	CHECK(close(file) == 0);
	reap(child);
}

static KEEP void hold_until_exit(void)
{
	CHECK(lock_bytes(open_file("left"), F_OFD_SETLKW, F_WRLCK, 0, 0) == 0);
	touch("taken");
	await_call(getppid(), SYS_fcntl, F_OFD_SETLKW);
}

static KEEP void outlast_holder(void)
{
	unlink("taken");

	pid_t child = spawn(hold_until_exit);
	int file = open_file("left");

	await_file("taken");
	CHECK(lock_bytes(file, F_OFD_SETLKW, F_WRLCK, 0, 0) == 0);
	CHECK(close(file) == 0);
	reap(child);
}

static KEEP void *want_stream(void *unused)
{
	flockfile(stderr);
	funlockfile(stderr);
	return unused;
}

static KEEP void hold_stream(void)
{
	flockfile(stderr);
	CHECK(ftrylockfile(stderr) == 0);

	pthread_t waiter = start(want_stream, NULL);

	await_sleepers_in(getpid(), stderr->_lock, sizeof(int), 1);
	funlockfile(stderr); /* It is still locked once. */
	sleep_ms(HOLD_MS);
	funlockfile(stderr);
	join(waiter);
}

static void *lock_with_cancel_pending(void *file)
{
	pthread_cancel(pthread_self());
	lock_bytes(*(int *)file, F_SETLK, F_WRLCK, 0, 1);
	CHECK(flock(*(int *)file, LOCK_SH) == 0);
	*(int *)file = -*(int *)file;
	lock_bytes(-*(int *)file, F_SETLKW, F_WRLCK, 0, 1);
	return NULL;
}

/* None of these calls waits, and each must give what it does untraced. */
static void results(void)
{
	int first = open_file("results");
	int second = open_file("results");
	void *outcome;

	CHECK(flock(-1, LOCK_EX) == -1 && errno == EBADF);
	CHECK(flock(first, LOCK_EX | LOCK_SH) == -1 && errno == EINVAL);
	CHECK(fcntl(first, F_SETLKW, NULL) == -1 && errno == EFAULT);
	CHECK(lock_bytes(first, F_SETLKW, F_WRLCK, -1, 1) == -1 && errno == EINVAL);
	CHECK(lock_bytes(first, F_SETLKW, F_WRLCK, INT64_MAX, 2) == -1 && errno == EOVERFLOW);
	errno = ENOENT;
	CHECK(flock(first, LOCK_EX) == 0 && errno == ENOENT);
	CHECK(flock(second, LOCK_SH | LOCK_NB) == -1 && errno == EWOULDBLOCK);
	CHECK(flock(first, LOCK_SH) == 0 && flock(second, LOCK_SH) == 0);
	CHECK(lock_bytes(first, F_OFD_SETLK, F_WRLCK, 10, 10) == 0);
	CHECK(lseek(second, 15, SEEK_SET) == 15 && lockf(second, F_TLOCK, 1) == -1);
	CHECK(lock_bytes(first, F_OFD_SETLK, F_UNLCK, 14, 2) == 0 &&
	      lockf(second, F_TLOCK, 1) == 0);
	CHECK(fcntl(first, F_DUPFD, 100) == 100 && fcntl(100, F_GETFD) == 0);
	/* Only F_SETLKW is a cancellation point. */
	CHECK(pthread_join(start(lock_with_cancel_pending, &first), &outcome) == 0);
	CHECK(outcome == PTHREAD_CANCELED && first < 0);
}

static KEEP void take_both(const char *first, const char *second, const char *own,
			   const char *other)
{
	CHECK(flock(open_file(first), LOCK_EX) == 0);
	touch(own);
	await_file(other);
	flock(open_file(second), LOCK_EX);
	KEEP_FRAME();
}

static void take_forwards(void)
{
	take_both("a", "b", "has-a", "has-b");
}

static void take_backwards(void)
{
	take_both("b", "a", "has-b", "has-a");
}

/* Two children deadlock, and stay so until the file "go" appears. */
static void cross(void)
{
	pid_t children[] = { spawn(take_forwards), spawn(take_backwards) };

	for (size_t i = 0; i < LENGTH(children); i++) {
		await_call(children[i], SYS_flock, LOCK_EX);
		CHECK(setpgid(children[i], children[0]) == 0);
	}
	pass_gate();
	/* If they were killed one by one, the second might get its lock first. */
	CHECK(killpg(children[0], SIGKILL) == 0);
}

int main(int argc, char **argv)
{
	const struct test_case cases[] = {
		CASE(hold_flock),     CASE(hold_record), CASE(hold_until_close),
		CASE(outlast_holder), CASE(hold_stream), CASE(results),
		CASE(cross),
	};

	(void)argc;
	return run_cases(cases, LENGTH(cases), argv);
}
