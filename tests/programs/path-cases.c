/*
 * Programs whose critical path is known. The slow work is mostly a sleep, which takes at least its
 * time on any machine. Every function that a test names has a frame of its own.
 */
#define _GNU_SOURCE
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "burn.h"
#include "cases.h"

#define SLOW_MS 300

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t inner = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t loud = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool stopping;
static atomic_int holding, stopped;

#define SLEEP(ms) CHECK(usleep((ms)*1000) == 0)

static void await_holders(int count)
{
	while (holding < count)
		usleep(200);
}

static NOINLINE void *chatter(void *unused)
{
	name_thread("chatter");
	while (!stopping) {
		CHECK(pthread_mutex_lock(&loud) == 0);
		SLEEP(2);
		CHECK(pthread_mutex_unlock(&loud) == 0);
	}
	stopped++;
	return unused;
}

static NOINLINE void *compact(void *lock)
{
	name_thread("compactor");
	CHECK(pthread_mutex_lock(lock) == 0);
	holding++;
	await_sleepers((pthread_mutex_t *)lock, 1);
	SLEEP(SLOW_MS); /* compacts */
	CHECK(pthread_mutex_unlock(lock) == 0);
	return NULL;
}

static NOINLINE void *enter_gate(void *unused)
{
	name_thread("worker");
	CHECK(pthread_mutex_lock(&gate) == 0);
	CHECK(pthread_mutex_unlock(&gate) == 0);
	return unused;
}

static void *enter_gate_once_joined(void *unused)
{
	await_joiner(pthread_self());
	return enter_gate(unused);
}

/* Threads that main does not wait for do most of the waiting. */
static void loud_lock(void)
{
	pthread_t chatters[4];

	for (size_t i = 0; i < LENGTH(chatters); i++)
		chatters[i] = start(chatter, NULL);

	pthread_t holder = start(compact, &gate);

	await_holders(1);
	join(start(enter_gate_once_joined, NULL));
	stopping = true;
	join(holder);
	/* To join a thread that still waits for the loud lock would put that lock on the path. */
	while (stopped < (int)LENGTH(chatters))
		usleep(200);
	for (size_t i = 0; i < LENGTH(chatters); i++)
		join(chatters[i]);
}

static NOINLINE void *take_both(void *unused)
{
	CHECK(pthread_mutex_lock(&gate) == 0);
	holding++;
	await_sleepers(&gate, 1);
	CHECK(pthread_mutex_lock(&inner) == 0);
	CHECK(pthread_mutex_unlock(&inner) == 0);
	CHECK(pthread_mutex_unlock(&gate) == 0);
	return unused;
}

static void nested_locks(void)
{
	pthread_t last = start(compact, &inner);
	pthread_t middle = start(take_both, NULL);

	await_holders(2);
	enter_gate(NULL);
	join(middle);
	join(last);
}

#define ITEMS 15

struct queue {
	pthread_mutex_t lock;
	pthread_cond_t filled;
	int count;
};

static struct queue raw = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0 };
static struct queue parsed = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0 };

/* For this long the parser waited for the loader, and the storer for the main thread. */
static atomic_long held_up_us;

#define HELD_UP(call)                                    \
	do {                                             \
		held_up_us -= clock_us(CLOCK_MONOTONIC); \
		call;                                    \
		held_up_us += clock_us(CLOCK_MONOTONIC); \
	} while (0)

static NOINLINE void push(struct queue *queue)
{
	CHECK(pthread_mutex_lock(&queue->lock) == 0);
	queue->count++;
	CHECK(pthread_mutex_unlock(&queue->lock) == 0);
	CHECK(pthread_cond_signal(&queue->filled) == 0);
}

static NOINLINE void pop(struct queue *queue)
{
	CHECK(pthread_mutex_lock(&queue->lock) == 0);
	while (!queue->count)
		CHECK(pthread_cond_wait(&queue->filled, &queue->lock) == 0);
	queue->count--;
	CHECK(pthread_mutex_unlock(&queue->lock) == 0);
}

static NOINLINE void *load(void *unused)
{
	name_thread("loader");
	for (int i = 0; i < ITEMS; i++) {
		SLEEP(2);
		push(&raw);
	}
	return unused;
}

static NOINLINE void *parse(void *unused)
{
	name_thread("parser");
	for (int i = 0; i < ITEMS; i++) {
		HELD_UP(pop(&raw));
		/* While the storer waits for a CPU, the path does not lead on to this thread. */
		while (__atomic_load_n(&parsed.count, __ATOMIC_RELAXED))
			sched_yield();
		BURN(SLOW_MS / ITEMS);
		push(&parsed);
	}
	return unused;
}

static NOINLINE void *store(void *unused)
{
	name_thread("storer");
	HELD_UP(await_joiner(pthread_self()));
	for (int i = 0; i < ITEMS; i++)
		pop(&parsed);
	return unused;
}

static void pipeline(void)
{
	pthread_t stages[] = { start(store, NULL), start(parse, NULL), start(load, NULL) };

	for (size_t i = 0; i < LENGTH(stages); i++)
		join(stages[i]);
	printf("%ld\n", held_up_us);
}

#define ROUNDS 5

static pthread_barrier_t step;

static NOINLINE void *keep_pace(void *unused)
{
	name_thread("quick");
	for (int i = 0; i < ROUNDS; i++)
		pthread_barrier_wait(&step);
	return unused;
}

static NOINLINE void *straggle(void *joined_first)
{
	name_thread("straggler");
	await_joiner(*(pthread_t *)joined_first);
	for (int i = 0; i < ROUNDS; i++) {
		await_sleepers(&step, 2);
		SLEEP(SLOW_MS / ROUNDS);
		pthread_barrier_wait(&step);
	}
	return NULL;
}

static void barrier(void)
{
	CHECK(pthread_barrier_init(&step, NULL, 3) == 0);

	pthread_t first = start(keep_pace, NULL);
	pthread_t threads[] = { first, start(keep_pace, NULL), start(straggle, &first) };

	for (size_t i = 0; i < LENGTH(threads); i++)
		join(threads[i]);
}

static NOINLINE void *tick(void *unused)
{
	name_thread("ticker");
	while (!stopping)
		SLEEP(1);
	SLEEP(1);
	return unused;
}

static NOINLINE void compute(void)
{
	BURN(SLOW_MS);
}

static void last_join(void)
{
	pthread_t ticker = start(tick, NULL);

	compute();
	stopping = true;
	join(ticker);
}

static bool is_parent_asleep(void)
{
	char path[32];
	char state = 0;

	snprintf(path, sizeof path, "/proc/%d/stat", getppid());

	FILE *file = fopen(path, "r");

	CHECK(file && fscanf(file, "%*[^)]) %c", &state) == 1 && fclose(file) == 0);
	return state == 'S';
}

static NOINLINE void produce(int output)
{
	while (!is_parent_asleep())
		usleep(200);
	SLEEP(SLOW_MS);
	CHECK(write(output, "", 1) == 1);
}

/* The child holds a shared lock that main wants, and then is slow to write to a pipe. */
static void two_processes(void)
{
	pthread_mutex_t *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE,
				       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_mutexattr_t attributes;
	int ends[2];
	char byte;

	CHECK(pthread_mutexattr_init(&attributes) == 0);
	CHECK(pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED) == 0);
	CHECK(pthread_mutex_init(shared, &attributes) == 0 && pipe(ends) == 0);

	pid_t child = fork();

	if (child == 0) {
		CHECK(pthread_mutex_lock(shared) == 0 && write(ends[1], "", 1) == 1);
		await_sleepers_in(getppid(), shared, sizeof *shared, 1);
		SLEEP(SLOW_MS); /* holds the shared lock */
		CHECK(pthread_mutex_unlock(shared) == 0);
		produce(ends[1]);
		_exit(0);
	}
	CHECK(read(ends[0], &byte, 1) == 1 && pthread_mutex_lock(shared) == 0);
	CHECK(read(ends[0], &byte, 1) == 1);
	reap(child);
}

static NOINLINE void handle(void)
{
	CHECK(pthread_mutex_lock(&gate) == 0);
	SLEEP(10); /* serves */
	CHECK(pthread_mutex_unlock(&gate) == 0);
}

static NOINLINE void *serve(void *unused)
{
	name_thread("server");
	while (!stopping) {
		SLEEP(1);
		handle();
	}
	return unused;
}

/* Main only sleeps, while its workers queue for a lock. */
static void server(void)
{
	pthread_t workers[] = { start(serve, NULL), start(serve, NULL), start(serve, NULL) };

	SLEEP(2 * SLOW_MS);
	stopping = true;
	for (size_t i = 0; i < LENGTH(workers); i++)
		join(workers[i]);
}

/* One thread, which waits in accept for 30 ms before each request. No client ever comes. */
static void acceptor(void)
{
	struct timeval patience = { .tv_usec = 30000 };
	struct sockaddr unnamed = { .sa_family = AF_UNIX };
	int listener = socket(AF_UNIX, SOCK_STREAM, 0);

	CHECK(bind(listener, &unnamed, sizeof unnamed.sa_family) == 0 && listen(listener, 1) == 0);
	CHECK(setsockopt(listener, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0);
	for (int i = 0; i < 20; i++) {
		CHECK(accept(listener, NULL, NULL) < 0);
		if (i % 4 == 0)
			handle();
	}
}

/* Only the child goes on to the next case. */
static void daemonize(void)
{
	if (fork() != 0)
		exit(0);
}

static NOINLINE void slow_job(void)
{
	SLEEP(2 * SLOW_MS);
}

static NOINLINE void quick_job(void)
{
	SLEEP(20);
}

int main(int argc, char **argv)
{
	const struct test_case cases[] = { CASE(loud_lock), CASE(nested_locks), CASE(pipeline),
					   CASE(barrier),   CASE(last_join),    CASE(two_processes),
					   CASE(server),    CASE(acceptor),     CASE(daemonize),
					   CASE(slow_job),  CASE(quick_job) };

	return argc > 1 ? run_cases(cases, LENGTH(cases), argv) : 2;
}
