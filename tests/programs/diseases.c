/* Each of the usual diseases, and beside it a near twin that does not have it. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/timerfd.h>

#include "burn.h"
#include "cases.h"

#define WORKERS 4
#define THREADS_MAX 8

static pthread_mutex_t the_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static atomic_bool done;
static void (*step)(void);
static int rounds;
static int log_file;

/* With 0 rounds, it repeats the step until the work is done. */
static void *repeat(void *unused)
{
	for (int i = 0; rounds ? i < rounds : !done; i++)
		step();
	return unused;
}

/* Has @count threads repeat a step, while the main thread runs @meanwhile or joins them. */
static void run_team(int count, void (*each_step)(void), int each_rounds, void (*meanwhile)(void))
{
	pthread_t threads[THREADS_MAX];

	step = each_step;
	rounds = each_rounds;
	for (int i = 0; i < count; i++)
		threads[i] = start(repeat, NULL);
	if (meanwhile)
		meanwhile();
	done = true;
	for (int i = 0; i < count; i++)
		join(threads[i]);
}

static long now_us(void)
{
	struct timespec now = in_ms(CLOCK_MONOTONIC, 0);

	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static NOINLINE void compute(int ms)
{
	BURN(ms); /* computes */
}

static NOINLINE void hold_and_compute(void)
{
	pthread_mutex_lock(&the_lock);
	compute(2);
	pthread_mutex_unlock(&the_lock);
}

static NOINLINE void flush(void)
{
	static char page[1 << 20];

	CHECK(pwrite(log_file, page, sizeof page, 0) > 0 && fsync(log_file) == 0); /* flushes */
}

static NOINLINE void flush_inside(void)
{
	pthread_mutex_lock(&the_lock); /* holds for I/O */
	flush();
	pthread_mutex_unlock(&the_lock);
}

/* It contends for as long as it has flushed, so that a slow disk does not make that a trifle. */
static NOINLINE void flush_outside(void)
{
	long began_us = now_us();

	flush();

	long until_us = 2 * now_us() - began_us;

	for (int i = 0; i < 3 || now_us() < until_us; i++)
		hold_and_compute();
}

static void log_with(void (*each_step)(void), int each_rounds)
{
	log_file = open("log", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	CHECK(log_file >= 0);
	run_team(WORKERS, each_step, each_rounds, NULL);
}

static void io_inside(void)
{
	log_with(flush_inside, 40);
}

static void io_outside(void)
{
	log_with(flush_outside, 8);
}

static NOINLINE void nap_inside(void)
{
	pthread_mutex_lock(&the_lock);
	usleep(5000); /* naps */
	pthread_mutex_unlock(&the_lock);
	usleep(100);
}

static NOINLINE void nap_outside(void)
{
	hold_and_compute();
	usleep(1000);
}

static void sleep_inside(void)
{
	run_team(WORKERS, nap_inside, 10, NULL);
}

static void sleep_outside(void)
{
	run_team(WORKERS, nap_outside, 25, NULL);
}

static NOINLINE void churn(int count)
{
	for (int i = 0; i < count; i++) {
		void *volatile block = malloc(2000); /* churns */

		free(block);
	}
}

static NOINLINE void churn_inside(void)
{
	pthread_mutex_lock(&the_lock);
	churn(100000);
	pthread_mutex_unlock(&the_lock);
	usleep(100);
}

/* It allocates once under the lock too, which does no harm. */
static NOINLINE void churn_outside(void)
{
	churn(10000);
	pthread_mutex_lock(&the_lock);
	churn(1);
	compute(2);
	pthread_mutex_unlock(&the_lock);
}

static void allocation_inside(void)
{
	run_team(WORKERS, churn_inside, 25, NULL);
}

static void allocation_outside(void)
{
	run_team(WORKERS, churn_outside, 25, NULL);
}

static NOINLINE void count_hit(void)
{
	pthread_mutex_lock(&the_lock); /* counts */
	for (volatile int turn = 0; turn < 5000; turn = turn + 1)
		continue;
	pthread_mutex_unlock(&the_lock);
}

static void convoy(void)
{
	run_team(THREADS_MAX, count_hit, 5000, NULL);
}

static void long_holds(void)
{
	run_team(THREADS_MAX, hold_and_compute, 15, NULL);
}

static atomic_int reads;

/* Each reader stays until another has come, for 20 ms at most, so the lock is never free. */
static NOINLINE void read_table(void)
{
	pthread_rwlock_rdlock(&table_lock);

	int turn = ++reads;

	/* The rounds must not be used up before the writer has come. */
	if (turn <= WORKERS)
		await_sleepers(&table_lock, 1);
	for (int i = 0; i < 20 && (i == 0 || reads == turn); i++)
		usleep(1000);
	pthread_rwlock_unlock(&table_lock);
}

static NOINLINE void write_table(void)
{
	while (reads < WORKERS)
		usleep(100);
	pthread_rwlock_wrlock(&table_lock); /* writes */
	pthread_rwlock_unlock(&table_lock);
}

static void starved_writer(void)
{
	run_team(WORKERS, read_table, 60, write_table);
}

static NOINLINE void read_slowly(void)
{
	pthread_rwlock_rdlock(&table_lock);
	reads++;
	await_sleepers(&table_lock, 1);
	compute(50);
	pthread_rwlock_unlock(&table_lock);
}

/* The writer waits as long, but only for readers that were there before it. */
static void patient_writer(void)
{
	run_team(WORKERS, read_slowly, 1, write_table);
}

static NOINLINE void crunch(void)
{
	compute(10);
}

static NOINLINE void doze(void)
{
	usleep(10000);
}

static void crunch_long(void)
{
	compute(200);
}

static long running_or_runnable_us(void)
{
	FILE *file = fopen("/proc/thread-self/schedstat", "re");
	char line[128];

	CHECK(file && fgets(line, sizeof line, file) && fclose(file) == 0);
	return strtol(strchr(line, ' '), NULL, 10) / 1000 + burnt_us();
}

/* Prints how many microseconds the kernel cannot account for, as when a hypervisor took the CPU. */
static void crunch_alone(void)
{
	long before_us = now_us() - running_or_runnable_us();

	crunch_long();
	printf("%ld\n", now_us() - running_or_runnable_us() - before_us);
}

/* The test runs these two on one CPU. */
static void crowd(void)
{
	run_team(WORKERS, crunch, 8, NULL);
}

static void dozing_crowd(void)
{
	run_team(THREADS_MAX, doze, 0, crunch_long);
}

static NOINLINE void watch_flag(void)
{
	while (!done) /* watches */
		continue;
}

static NOINLINE void try_lock(void)
{
	while (pthread_mutex_trylock(&the_lock) != 0) /* tries */
		continue;
	pthread_mutex_unlock(&the_lock);
}

static NOINLINE void mix_until_done(void)
{
	unsigned long state = 1;

	while (!done)
		state = state * 6364136223846793005UL + 1442695040888963407UL;
	rounds = (int)(state >> 63);
}

static void spin_on_flag(void)
{
	run_team(1, watch_flag, 1, crunch_long);
}

static void crunch_and_unlock(void)
{
	crunch_long();
	pthread_mutex_unlock(&the_lock);
}

static void spin_on_try(void)
{
	pthread_mutex_lock(&the_lock);
	run_team(1, try_lock, 1, crunch_and_unlock);
}

static void tight_loop(void)
{
	run_team(1, mix_until_done, 1, crunch_long);
}

#define BLOCKS 100

static void *volatile blocks[BLOCKS];

/* Keeps the latest @kept blocks. It goes by the clock, and so catches up after a delay. */
static NOINLINE void remember(int kept, long step_us)
{
	long began_us = now_us();

	for (int i = 0; i < BLOCKS; i++) {
		free(blocks[i % kept]);
		blocks[i % kept] = malloc(100000); /* remembers */
		while (now_us() < began_us + (i + 1) * step_us)
			usleep(1000);
	}
}

/* Each quarter of the run has to show growth, so a quarter is longer than a likely delay. */
static void leak(void)
{
	remember(BLOCKS, 8000);
}

static void bounded_cache(void)
{
	remember(BLOCKS / 4, 2000);
}

static void freed_at_end(void)
{
	remember(BLOCKS, 2000);
	for (int i = 0; i < BLOCKS; i++)
		free(blocks[i]);
}

/* The lock has the most waiting by far, but the main thread does not depend on it. */
static void loud_lock(void)
{
	step = nap_inside;
	for (int i = 0; i < THREADS_MAX; i++)
		start(repeat, NULL);
	/* One thread holds the lock, and another may be on its way back to it. */
	await_sleepers(&the_lock, THREADS_MAX - 2);
	crunch_long();
}

static sem_t lock_is_held;
static void (*while_held)(void);

static void *hold_for_waiter(void *lock)
{
	pthread_mutex_lock(lock);
	sem_post(&lock_is_held);
	await_sleepers((pthread_mutex_t *)lock, 1);
	while_held();
	pthread_mutex_unlock(lock);
	return NULL;
}

/* Waits for @lock for as long as another thread, which holds it, runs @action. */
static void wait_behind(pthread_mutex_t *lock, void (*action)(void))
{
	sem_init(&lock_is_held, 0, 0);
	while_held = action;

	pthread_t holder = start(hold_for_waiter, lock);

	CHECK(sem_wait(&lock_is_held) == 0);
	pthread_mutex_lock(lock);
	pthread_mutex_unlock(lock);
	join(holder);
}

static void sleep_briefly(void)
{
	sleep_ms(5);
}

/* The elements of an array would share a row, so each lock is a variable of its own. */
#define WAIT_FOR_NEW_LOCK()                                              \
	({                                                               \
		static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; \
                                                                         \
		wait_behind(&lock, sleep_briefly);                       \
	})
#define SIX_TIMES(call) (call, call, call, call, call, call)

static void many_locks(void)
{
	SIX_TIMES(SIX_TIMES(WAIT_FOR_NEW_LOCK()));
}

static NOINLINE void ask_silent_peers(void)
{
	struct timeval timeout = { .tv_usec = 80000 };
	int ends[2];
	char reply;

	for (int i = 0; i < 2; i++) {
		CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
		CHECK(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0);
		CHECK(read(ends[0], &reply, 1) < 0);
	}
}

/* One line blocks both under the lock and outside it. */
static void io_on_both_sides(void)
{
	wait_behind(&the_lock, ask_silent_peers);
	ask_silent_peers();
}

static void *park(void *unused)
{
	pause();
	return unused;
}

/* No wrapper sees the read inside stdio, and the collector may not look at this process. */
static void unseen_wait(void)
{
	struct itimerspec delay = { .it_value.tv_nsec = 400000000 };
	int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	FILE *stream = fdopen(timer, "r");

	CHECK(stream && prctl(PR_SET_DUMPABLE, 0) == 0);
	for (int i = 0; i < 40; i++)
		start(park, NULL);
	CHECK(timerfd_settime(timer, 0, &delay, NULL) == 0 && fgetc(stream) != EOF);
	fclose(stream);
}

static void idle_server(void)
{
	struct pollfd requests = { socket(AF_UNIX, SOCK_DGRAM, 0), .events = POLLIN };

	for (int i = 0; i < 5; i++)
		CHECK(poll(&requests, 1, 40) == 0);
}

#define DEADLOCKS 20

static NOINLINE void *lock_twice(void *lock)
{
	pthread_mutex_lock(lock);
	pthread_mutex_lock(lock); /* locks again */
	return NULL;
}

static void deadlocks(void)
{
	static pthread_mutex_t locks[DEADLOCKS];

	for (int i = 0; i < DEADLOCKS; i++)
		start(lock_twice, &locks[i]);
	await_sleepers(&locks, DEADLOCKS);
}

int main(int argc, char **argv)
{
	const struct test_case cases[] = {
		CASE(io_inside),
		CASE(io_outside),
		CASE(sleep_inside),
		CASE(sleep_outside),
		CASE(allocation_inside),
		CASE(allocation_outside),
		CASE(convoy),
		CASE(long_holds),
		CASE(starved_writer),
		CASE(patient_writer),
		CASE(crowd),
		CASE(dozing_crowd),
		CASE(spin_on_flag),
		CASE(spin_on_try),
		CASE(tight_loop),
		CASE(leak),
		CASE(bounded_cache),
		CASE(freed_at_end),
		CASE(loud_lock),
		CASE(crunch_long),
		CASE(crunch_alone),
		CASE(many_locks),
		CASE(io_on_both_sides),
		CASE(unseen_wait),
		CASE(idle_server),
		CASE(deadlocks),
	};

	(void)argc;
	return run_cases(cases, LENGTH(cases), argv);
}
