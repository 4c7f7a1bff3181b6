/* Cases for weft annotate, check and diff. Counts in the environment set how much each does. */
#define _GNU_SOURCE
#include "burn.h"
#include "cases.h"

#define BLOCK_SIZE 1000

static pthread_mutex_t state_lock = PTHREAD_MUTEX_INITIALIZER;
static void *volatile block;

static long count_of(const char *name)
{
	const char *text = getenv(name);

	return text ? strtol(text, NULL, 10) : 0;
}

static NOINLINE void log_sample(long count)
{
	while (count-- > 0) {
		block = malloc(BLOCK_SIZE); /* allocates */
		free(block);
	}
	KEEP_FRAME();
}

static inline __attribute__((always_inline)) void read_sensor(void)
{
	pthread_mutex_lock(&state_lock); /* waits */
	pthread_mutex_unlock(&state_lock);
}

static NOINLINE void control_loop(void)
{
	read_sensor();
	log_sample(count_of("LOOP_BLOCKS")); /* logs */
	KEEP_FRAME();
}

static void *controller(void *unused)
{
	name_thread("control");
	control_loop();
	return unused;
}

static void normal(void)
{
	log_sample(count_of("SETUP_BLOCKS"));
	join(start(controller, NULL));
}

static void contended(void)
{
	pthread_mutex_lock(&state_lock);

	pthread_t thread = start(controller, NULL);

	await_waiter(&state_lock);
	sleep_ms(HOLD_MS + (int)count_of("EXTRA_HOLD_MS"));
	pthread_mutex_unlock(&state_lock);
	join(thread);
}

/* The lock has no variable, so it is named after the line that initializes it. */
static NOINLINE void unnamed(void)
{
	pthread_mutex_t *lock = malloc(sizeof(pthread_mutex_t));

	pthread_mutex_init(lock, NULL);
	for (long i = count_of("WAITS"); i > 0; i--) {
		pthread_mutex_lock(lock);

		pthread_t waiter = keep_waiting(lock, 1);

		pthread_mutex_unlock(lock);
		join(waiter);
	}
	free(lock);
}

static NOINLINE void descend(long depth)
{
	if (depth > 0)
		descend(depth - 1); /* recurses */
	else
		log_sample(1);
	KEEP_FRAME();
}

static void deep(void)
{
	descend(count_of("DEPTH"));
	KEEP_FRAME();
}

/* At -O2 it ends in a jump, and is in no stack. */
static NOINLINE void last_step(void)
{
	log_sample(count_of("LOOP_BLOCKS"));
}

static void (*volatile step)(void) = last_step;

static void jumping(void)
{
	last_step();
	KEEP_FRAME();
}

static void pointing(void)
{
	step();
	KEEP_FRAME();
}

static NOINLINE void spin(long ms)
{
	BURN(ms);
}

static void busy(void)
{
	spin(count_of("SPIN_MS"));
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	const struct test_case cases[] = { CASE(normal), CASE(contended), CASE(unnamed), CASE(deep),
					   CASE(busy),   CASE(jumping),   CASE(pointing) };

	(void)argc;
	return run_cases(cases, LENGTH(cases), argv);
}
