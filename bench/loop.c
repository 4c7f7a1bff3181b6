/* Usage: loop OPERATION COUNT. Repeats one operation, and prints the nanoseconds that each took. */
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/workload.h"

/* What -finstrument-functions calls. glibc has empty ones. */
void __cyg_profile_func_enter(void *function, void *call_site);
void __cyg_profile_func_exit(void *function, void *call_site);

static void repeat_mutex(long count)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

	while (count--) {
		pthread_mutex_lock(&mutex);
		pthread_mutex_unlock(&mutex);
	}
}

static void repeat_malloc(long count)
{
	while (count--) {
		/* This is volatile, or the compiler removes the pair. */
		void *volatile block = malloc(64);

		free(block);
	}
}

static void repeat_call(long count)
{
	while (count--) {
		__cyg_profile_func_enter(repeat_call, __builtin_return_address(0));
		__cyg_profile_func_exit(repeat_call, __builtin_return_address(0));
	}
}

static void repeat_read(long count)
{
	int zero = open("/dev/zero", O_RDONLY);
	char byte;

	while (count--) {
		if (read(zero, &byte, 1) != 1)
			err(1, "cannot read /dev/zero");
	}
	close(zero);
}

static void repeat_fork(long count)
{
	while (count--) {
		pid_t child = fork();
		int status;

		if (child == 0) {
			execl("/bin/true", "true", NULL);
			_exit(127);
		}
		if (child < 0 || waitpid(child, &status, 0) < 0 || status != 0)
			errx(1, "cannot run /bin/true");
	}
}

static void *do_nothing(void *unused)
{
	return unused;
}

static void (*chosen)(long count);
static long turn_count;

static double time_each_ns(void)
{
	long long began_ns = clock_ns(CLOCK_MONOTONIC);

	chosen(turn_count);
	return (double)(clock_ns(CLOCK_MONOTONIC) - began_ns) / turn_count;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*repeat)(long count);
	} operations[] = {
		{ "mutex", repeat_mutex }, { "malloc", repeat_malloc }, { "call", repeat_call },
		{ "read", repeat_read },   { "fork", repeat_fork },
	};

	for (size_t i = 0; argc == 3 && i < sizeof operations / sizeof *operations; i++) {
		if (strcmp(argv[1], operations[i].name) == 0)
			chosen = operations[i].repeat;
	}
	if (!chosen)
		errx(2, "usage: loop mutex|malloc|call|read|fork COUNT");
	turn_count = number_parse(argv[2]);
	/* Until a process has had a second thread, glibc locks without atomic instructions. */
	pthread_join(thread_start(do_nothing), NULL);
	if (chosen != repeat_fork)
		keep_to_first_cpu();
	take_turns(time_each_ns);
	return 0;
}
