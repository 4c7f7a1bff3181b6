/*
 * Forks workers whose first greeting cannot reach the collector. weft sends it with sendmsg(),
 * which this program defines in order to stage each failure. Each worker allocates once.
 */
#define _GNU_SOURCE
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "../cases.h"

#define WORKERS 100

static volatile int *has_failed; /* All processes share it. */
static int is_slow;
static pid_t stopped_collector;
static void *volatile sink;

ssize_t sendmsg(int socket, const struct msghdr *message, int flags)
{
	while (is_slow && !*has_failed && poll(&(struct pollfd){ .fd = socket }, 1, 10) == 0)
		;

	ssize_t size = syscall(SYS_sendmsg, socket, message, flags);

	if (size < 0 && has_failed && errno == (is_slow ? EPIPE : ETOOMANYREFS)) {
		*has_failed = 1;
		CHECK(!stopped_collector || kill(stopped_collector, SIGCONT) == 0);
	}
	return size;
}

static void run_workers(void)
{
	has_failed = mmap(NULL, sizeof *has_failed, PROT_READ | PROT_WRITE,
			  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	CHECK(has_failed != MAP_FAILED);
	for (int i = 0; i < WORKERS; i++) {
		pid_t pid = fork();

		CHECK(pid >= 0);
		if (pid == 0) {
			sink = malloc(64);
			_exit(0);
		}
	}
	while (wait(NULL) > 0)
		;
	CHECK(!stopped_collector || kill(stopped_collector, SIGCONT) == 0);
	CHECK(*has_failed);
}

/* The workers connect, and send nothing until the collector has hung up on one of them. */
static void slow(void)
{
	is_slow = 1;
	run_workers();
}

/*
 * The collector, whose pid is in the file "collector", stands still until the kernel refuses to
 * have more descriptors in transit.
 */
static void unread(void)
{
	char line[32];

	touch("ready");
	await_file("collector");

	FILE *file = fopen("collector", "r");

	CHECK(file && fgets(line, sizeof line, file) && fclose(file) == 0);
	stopped_collector = (pid_t)strtol(line, NULL, 10);
	CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 16, 16 }) == 0);
	CHECK(stopped_collector > 0 && kill(stopped_collector, SIGSTOP) == 0);
	run_workers();
}

int main(int argc, char **argv)
{
	const struct test_case cases[] = { CASE(slow), CASE(unread) };

	(void)argc;
	return run_cases(cases, LENGTH(cases), argv);
}
