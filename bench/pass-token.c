/*
 * Usage: pass-token futex|pipe COUNT. Two threads pass a token to and fro, so that each does
 * nothing but wait and wake. Prints the passes per millisecond.
 */
#include <linux/futex.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bench/workload.h"

static uint32_t turn;
static int pipes[2][2];
static long count;
static void (*pass)(uint32_t side);

static void pass_by_futex(uint32_t side)
{
	while (__atomic_load_n(&turn, __ATOMIC_ACQUIRE) != side)
		syscall(SYS_futex, &turn, FUTEX_WAIT_PRIVATE, !side, NULL);
	__atomic_store_n(&turn, !side, __ATOMIC_RELEASE);
	syscall(SYS_futex, &turn, FUTEX_WAKE_PRIVATE, 1);
}

static void pass_by_pipe(uint32_t side)
{
	char token;

	if (read(pipes[side][0], &token, 1) != 1 || write(pipes[!side][1], &token, 1) != 1)
		err(1, "cannot pass the token");
}

static void *answer(void *unused)
{
	for (long i = 0; i < count; i++)
		pass(1);
	return unused;
}

static double passes_per_ms(void)
{
	long long began = clock_ns(CLOCK_MONOTONIC);
	pthread_t other = thread_start(answer);

	for (long i = 0; i < count; i++)
		pass(0);
	pthread_join(other, NULL);
	return 2e6 * (double)count / (double)(clock_ns(CLOCK_MONOTONIC) - began);
}

int main(int argc, char **argv)
{
	if (argc != 3 || (strcmp(argv[1], "futex") != 0 && strcmp(argv[1], "pipe") != 0))
		errx(2, "usage: pass-token futex|pipe COUNT");
	pass = strcmp(argv[1], "futex") == 0 ? pass_by_futex : pass_by_pipe;
	count = number_parse(argv[2]);
	if (pipe(pipes[0]) != 0 || pipe(pipes[1]) != 0 || write(pipes[0][1], "", 1) != 1)
		err(1, "cannot make the pipes");
	take_turns(passes_per_ms);
	return 0;
}
