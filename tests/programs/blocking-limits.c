/*
 * Usage: blocking-limits CASE... Each case makes blocking calls that are not ordinary waits, and
 * prints lines of a name and a figure.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "cases.h"

static char buffer[128 << 10];
static int ends[2];

static long long now_ns(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/* Returns a clock that stands still while the thread counts as running or runnable. */
static long long uncounted_ns(void)
{
	FILE *counters = fopen("/proc/thread-self/schedstat", "re");
	long long runnable;

	CHECK(counters && fscanf(counters, "%*s %lld", &runnable) == 1 && fclose(counters) == 0);
	return now_ns(CLOCK_MONOTONIC) - now_ns(CLOCK_THREAD_CPUTIME_ID) - runnable;
}

/* The kernel only clears memory, so this never sleeps. A hypervisor may still steal time. */
static NOINLINE void *read_zeroes(void *unused)
{
	const size_t size = 64 << 20;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int zero = open("/dev/zero", O_RDONLY);
	long long began = uncounted_ns();

	for (int i = 0; i < 8; i++)
		CHECK(read(zero, memory, size) > 0);
	printf("stolen %lld\n", llabs(uncounted_ns() - began));
	return unused;
}

/* The main thread's last counters are read from outside, and lag while it waits for a CPU. */
static void long_read(void)
{
	join(start(read_zeroes, NULL));
}

/* This goes on until there must be a sample. */
static void pass_bytes(const int pair[2])
{
	long long until = now_ns(CLOCK_THREAD_CPUTIME_ID) + 50000000;

	while (now_ns(CLOCK_THREAD_CPUTIME_ID) < until) {
		for (int i = 0; i < 100; i++)
			CHECK(write(pair[1], "", 1) == 1 && read(pair[0], buffer, 1) == 1);
	}
}

/* The socket cannot wait, and the pipe could. */
static void nonblocking(void)
{
	int sockets[2];

	CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, sockets) == 0 && pipe(ends) == 0);
	pass_bytes(sockets);
	pass_bytes(ends);
}

struct times {
	long long cpu_ns, wall_ns;
};

static void time_reads(int file, int count, struct times *times)
{
	times->wall_ns -= now_ns(CLOCK_MONOTONIC);
	times->cpu_ns -= now_ns(CLOCK_THREAD_CPUTIME_ID);
	while (count--)
		CHECK(read(file, buffer, sizeof buffer) > 0);
	times->cpu_ns += now_ns(CLOCK_THREAD_CPUTIME_ID);
	times->wall_ns += now_ns(CLOCK_MONOTONIC);
}

/* Two devices take turns, with calls of a few microseconds. One gets three times as many. */
static void short_calls(void)
{
	int zero = open("/dev/zero", O_RDONLY);
	int full = open("/dev/full", O_RDONLY);
	struct times in_zero = { 0 };
	struct times in_full = { 0 };
	long calls = 0;

	for (; clock() < CLOCKS_PER_SEC; calls += 400) {
		time_reads(zero, 300, &in_zero);
		time_reads(full, 100, &in_full);
	}
	printf("cpu:/dev/zero %lld\ncpu:/dev/ %lld\n", in_zero.cpu_ns,
	       in_zero.cpu_ns + in_full.cpu_ns);
	printf("wall:/dev/zero %lld\nwall:/dev/ %lld\n", in_zero.wall_ns,
	       in_zero.wall_ns + in_full.wall_ns);
	printf("calls %ld\n", calls);
}

/* A file in memory syncs at once, so this goes on until there must be a sample. */
static NOINLINE void sync_log(void)
{
	int log = open("log", O_WRONLY | O_CREAT, 0600);

	for (long long ns = 0; ns < 30000000;) {
		CHECK(write(log, buffer, 100) == 100);
		ns -= now_ns(CLOCK_MONOTONIC);
		CHECK(fdatasync(log) == 0);
		ns += now_ns(CLOCK_MONOTONIC);
	}
}

static void sleep_in_handler(int number)
{
	(void)number;
	if (poll(NULL, 0, 20) != 0 || write(ends[1], "", 1) != 1)
		abort();
}

/* The signal is pending, so its handler sleeps inside the ppoll(). */
static void nested(void)
{
	sigset_t alarm;

	CHECK(pipe(ends) == 0 && signal(SIGALRM, sleep_in_handler) != SIG_ERR);
	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	CHECK(sigprocmask(SIG_BLOCK, &alarm, NULL) == 0 && raise(SIGALRM) == 0);
	sigemptyset(&alarm);
	CHECK(ppoll(&(struct pollfd){ .fd = ends[0] }, 1, NULL, &alarm) == -1 && errno == EINTR);
}

/* The child replaces a descriptor and waits on it, in the memory and the slot of its parent. */
static void vforked(void)
{
	int device = open("/dev/zero", O_RDONLY);
	pid_t child;

	CHECK(pipe(ends) == 0 && read(device, buffer, 1) == 1);
	/* NOLINTBEGIN(clang-analyzer-*): programs do make these calls in a vfork child. */
	if ((child = vfork()) == 0) {
		dup2(ends[1], device);
		_exit(write(device, "", 1) != 1 || usleep(20000) != 0);
	}
	/* NOLINTEND(clang-analyzer-*) */
	reap(child);
}

static NOINLINE void *read_for_ever(void *unused)
{
	CHECK(read(ends[0], buffer, 1) == 2);
	return unused;
}

/* One reader is cancelled, and the other is still waiting when the process ends. */
static void never_returns(void)
{
	CHECK(pipe(ends) == 0);

	pthread_t cancelled = start(read_for_ever, NULL);

	start(read_for_ever, NULL);
	for (int asleep = 0; asleep < 2; sleep_ms(1)) {
		glob_t threads;
		char call[64];

		snprintf(call, sizeof call, "%d %#x ", SYS_read, ends[0]);
		CHECK(glob("/proc/self/task/*/syscall", 0, NULL, &threads) == 0);
		asleep = 0;
		for (size_t i = 0; i < threads.gl_pathc; i++) {
			FILE *file = fopen(threads.gl_pathv[i], "r");
			char line[256];

			CHECK(file && fgets(line, sizeof line, file));
			asleep += strncmp(line, call, strlen(call)) == 0;
			fclose(file);
		}
		globfree(&threads);
	}
	sleep_ms(100);
	CHECK(pthread_cancel(cancelled) == 0 && pthread_join(cancelled, NULL) == 0);
}

int main(int argc, char **argv)
{
	const struct test_case cases[] = { CASE(long_read),    CASE(nonblocking), CASE(short_calls),
					   CASE(sync_log),     CASE(nested),      CASE(vforked),
					   CASE(never_returns) };

	(void)argc;
	return run_cases(cases, LENGTH(cases), argv);
}
