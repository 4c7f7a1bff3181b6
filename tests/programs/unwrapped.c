/*
 * Blocks where no wrapper sees it. Each case is named by an argument. Each function that blocks
 * prints its name and how long it took, as JSON.
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "burn.h"
#include "cases.h"

#define BLOCK_MS 1000
#define CROWD 4
#define SHORT_THREADS 100
#define SHORT_PROCESSES 20
#define MANY_THREADS 300

static int input[2], output[2];
static FILE *crammed;
static atomic_bool is_reading;

static long long now_ns(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

#define TIMED(statement)                                                                   \
	do {                                                                               \
		long long began = now_ns(CLOCK_MONOTONIC);                                 \
                                                                                           \
		statement;                                                                 \
		dprintf(1, "{\"%s\": %lld}\n", __func__, now_ns(CLOCK_MONOTONIC) - began); \
	} while (0)

static int count_asleep(void)
{
	glob_t threads;
	int asleep = 0;

	CHECK(glob("/proc/self/task/*/stat", 0, NULL, &threads) == 0);
	for (size_t i = 0; i < threads.gl_pathc; i++) {
		char line[512] = "";
		FILE *file = fopen(threads.gl_pathv[i], "r");

		asleep += file && fgets(line, sizeof line, file) && strstr(line, ") S ");
		if (file)
			fclose(file);
	}
	globfree(&threads);
	return asleep;
}

static void await_asleep(int count)
{
	while (count_asleep() < count)
		sleep_ms(1);
}

/* Leaves the blocked threads alone for so long, and prints that time. */
static void keep_blocked(int ms)
{
	sleep_ms(ms);
	dprintf(1, "{\"kept_blocked\": %lld}\n", ms * 1000000LL);
}

static NOINLINE void read_line(FILE *stream)
{
	char line[64];

	is_reading = true;
	TIMED(CHECK(fgets(line, sizeof line, stream)));
}

static void *line_reader(void *unused)
{
	read_line(fdopen(input[0], "r"));
	return unused;
}

static NOINLINE void read_reply(FILE *stream)
{
	TIMED(CHECK(fgetc(stream) == 'x'));
}

static void *client(void *socket)
{
	read_reply(fdopen(*(int *)socket, "r"));
	return NULL;
}

static NOINLINE void open_fifo(void)
{
	TIMED(CHECK(fopen("the-fifo", "r")));
}

static void *opener(void *unused)
{
	open_fifo();
	return unused;
}

/* It holds the stream's lock while the pipe is full. */
static NOINLINE void cram(void)
{
	static const char zeroes[1 << 20];

	CHECK(fwrite(zeroes, sizeof zeroes, 1, crammed) == 1);
	KEEP_FRAME();
}

static void *crammer(void *unused)
{
	cram();
	return unused;
}

static NOINLINE void log_line(void)
{
	TIMED(CHECK(fputs("a line\n", crammed) >= 0));
}

static void *logger(void *unused)
{
	log_line();
	return unused;
}

static NOINLINE void wait_for_ever(int descriptor)
{
	CHECK(read(descriptor, &(char){ 0 }, 1) < 0);
}

static NOINLINE void serve(int descriptor)
{
	wait_for_ever(descriptor);
	KEEP_FRAME();
}

static void *server(void *unused)
{
	int ends[2];

	CHECK(pipe(ends) == 0);
	serve(ends[0]);
	return unused;
}

static void *silent(void *unused)
{
	return unused;
}

static NOINLINE void stop_itself(void)
{
	TIMED(raise(SIGSTOP));
}

/* Connects the two ends through 127.0.0.1, and prints the port. */
static void connect_ends(int *ends)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct sockaddr *any = (struct sockaddr *)&address;
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	ends[0] = socket(AF_INET, SOCK_STREAM, 0);
	CHECK(bind(listener, any, sizeof address) == 0 && listen(listener, 1) == 0 &&
	      getsockname(listener, any, &(socklen_t){ sizeof address }) == 0 &&
	      connect(ends[0], any, sizeof address) == 0);
	ends[1] = accept(listener, NULL, NULL);
	dprintf(1, "{\"port\": %d}\n", ntohs(address.sin_port));
}

static void everywhere(void)
{
	static char scrap[1 << 20];
	int connection[2], status;
	pid_t child = fork();

	if (child == 0) {
		stop_itself();
		_exit(0);
	}
	CHECK(waitpid(child, &status, WUNTRACED) == child);
	CHECK(pipe(input) == 0 && pipe(output) == 0 && mkfifo("the-fifo", 0600) == 0);
	crammed = fdopen(output[1], "w");
	setvbuf(crammed, NULL, _IONBF, 0);
	connect_ends(connection);
	pthread_join(start(silent, NULL), NULL);

	pthread_t threads[5] = { start(crammer, NULL) };

	CHECK(read(output[0], scrap, 1) == 1);
	threads[1] = start(logger, NULL);
	threads[2] = start(line_reader, NULL);
	threads[3] = start(client, connection);
	threads[4] = start(opener, NULL);
	start(server, NULL);
	await_asleep(LENGTH(threads) + 1);
	keep_blocked(BLOCK_MS);

	CHECK(write(input[1], "\n", 1) == 1 && write(connection[1], "x", 1) == 1);
	CHECK(open("the-fifo", O_WRONLY) >= 0 && kill(child, SIGCONT) == 0);
	for (ssize_t left = sizeof scrap; left > 0;)
		left -= read(output[0], scrap, left);
	for (size_t i = 0; i < LENGTH(threads); i++)
		pthread_join(threads[i], NULL);
	reap(child);
}

static void in_pipe(void)
{
	CHECK(pipe(input) == 0);
	is_reading = false;

	pthread_t thread = start(line_reader, NULL);

	/* The drop-in has threads of its own, which are asleep already. */
	while (!is_reading)
		sleep_ms(1);
	await_asleep(1);
	keep_blocked(BLOCK_MS / 2);
	CHECK(write(input[1], "\n", 1) == 1);
	pthread_join(thread, NULL);
}

/* Reads a line of standard input, once it has made the file "ready". */
static void from_input(void)
{
	start(server, NULL);
	touch("ready");
	read_line(stdin);
	KEEP_FRAME();
}

static void *one_of_many(void *unused)
{
	CHECK(fgetc(fdopen(input[0], "r")) == EOF);
	return unused;
}

static void many(void)
{
	pthread_t threads[MANY_THREADS];

	CHECK(pipe(input) == 0);
	for (size_t i = 0; i < LENGTH(threads); i++)
		threads[i] = start(one_of_many, NULL);
	await_asleep(MANY_THREADS);
	sleep_ms(BLOCK_MS);
	close(input[1]);
	for (size_t i = 0; i < LENGTH(threads); i++)
		pthread_join(threads[i], NULL);
}

static void undumpable(void)
{
	CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
}

static void sandboxed(void)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);

	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 1, &allow }) == 0);
}

static void forks(void)
{
	pid_t child = fork();

	if (child == 0)
		_exit(0);
	reap(child);
}

static void names_ptracer(void)
{
	CHECK(prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0) == 0);
	execl("/proc/self/exe", "unwrapped", "forks", NULL);
}

/*
 * A thread that never blocks is runnable for all of its life that it does not run. Any may block
 * all the same, on a lock in the kernel whose holder is waiting for the CPU.
 */
struct worker {
	pthread_t thread;
	long long born, running, runnable;
	bool has_blocked;
};

static void compute(struct worker *worker, int ms)
{
	struct rusage usage;

	BURN(ms);
	CHECK(getrusage(RUSAGE_THREAD, &usage) == 0);
	worker->has_blocked = usage.ru_nvcsw > 0;
	worker->running = now_ns(CLOCK_THREAD_CPUTIME_ID);
	worker->runnable = now_ns(CLOCK_MONOTONIC) - worker->born - worker->running;
}

static void *long_worker(void *worker)
{
	compute(worker, 150);
	return NULL;
}

static void *short_worker(void *worker)
{
	compute(worker, 1);
	return NULL;
}

static void crowd(void)
{
	static struct worker workers[CROWD + SHORT_THREADS];
	struct rusage usage;
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
	for (int i = 0; i < SHORT_PROCESSES; i++) {
		if (fork() == 0) {
			BURN(2);
			_exit(0);
		}
	}
	for (size_t i = 0; i < LENGTH(workers); i++) {
		workers[i].born = now_ns(CLOCK_MONOTONIC);
		workers[i].thread = start(i < CROWD ? long_worker : short_worker, &workers[i]);
		if (i >= CROWD)
			pthread_join(workers[i].thread, NULL);
	}
	for (size_t i = 0; i < CROWD; i++)
		pthread_join(workers[i].thread, NULL);
	for (size_t i = 0; i < LENGTH(workers); i++)
		dprintf(1, "{\"%s\": {\"running\": %lld, \"runnable\": %lld, \"blocked\": %d}}\n",
			i < CROWD ? "long_worker" : "short_worker", workers[i].running,
			workers[i].runnable, workers[i].has_blocked);
	/* Exiting counts as one switch. */
	for (pid_t child; (child = wait4(-1, NULL, 0, &usage)) > 0;) {
		if (usage.ru_nvcsw <= 1)
			dprintf(1, "{\"never_blocked\": %d}\n", child);
	}
}

int main(int argc, char **argv)
{
	const struct test_case cases[] = {
		CASE(everywhere), CASE(in_pipe), CASE(from_input),    CASE(many),  CASE(undumpable),
		CASE(sandboxed),  CASE(forks),   CASE(names_ptracer), CASE(crowd),
	};

	(void)argc;
	return run_cases(cases, LENGTH(cases), argv);
}
