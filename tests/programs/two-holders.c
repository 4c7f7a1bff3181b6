/*
 * One waiter is kept waiting by two holders in turn, for 14 ms by the first and for 6 ms by the
 * second. A busy machine stretches both, so it prints the least and the most that each has caused.
 */
#include <semaphore.h>
#include <stdatomic.h>
#include <time.h>

#include "script.h"

#define ROUNDS 15

struct holder {
	long share_us;
	long least_ns, most_ns;
	sem_t turn;
	sem_t holding;
};

static pthread_mutex_t shared_lock = PTHREAD_MUTEX_INITIALIZER;
static struct holder holders[] = { { .share_us = 14000 }, { .share_us = 6000 } };
static atomic_long wanted_since_ns;

static long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Returns a time from before the wait began. */
static NOINLINE long use_share(struct holder *holder)
{
	sem_post(&holder->holding);
	await_waiter(&shared_lock);

	long began = now_ns();

	usleep(holder->share_us);
	holder->least_ns += now_ns() - began;
	return wanted_since_ns;
}

static inline __attribute__((always_inline)) void take_turns(struct holder *holder)
{
	for (int round = 0; round < ROUNDS; round++) {
		sem_wait(&holder->turn);
		pthread_mutex_lock(&shared_lock);

		long before_wait = use_share(holder);

		pthread_mutex_unlock(&shared_lock);
		holder->most_ns += now_ns() - before_wait;
	}
}

static void *hold_70(void *unused)
{
	take_turns(&holders[0]);
	return unused;
}

static void *hold_30(void *unused)
{
	take_turns(&holders[1]);
	return unused;
}

int main(void)
{
	for (int i = 0; i < 2; i++)
		CHECK(sem_init(&holders[i].turn, 0, 0) == 0 &&
		      sem_init(&holders[i].holding, 0, 0) == 0);

	pthread_t first = start(hold_70, NULL);
	pthread_t second = start(hold_30, NULL);

	pass_gate();
	for (int turn = 0; turn < 2 * ROUNDS; turn++) {
		sem_post(&holders[turn % 2].turn);
		sem_wait(&holders[turn % 2].holding);
		wanted_since_ns = now_ns();
		take_briefly(&shared_lock);
	}
	join(first);
	join(second);
	printf("{\"hold_70\": [%ld, %ld], \"hold_30\": [%ld, %ld]}\n", holders[0].least_ns,
	       holders[0].most_ns, holders[1].least_ns, holders[1].most_ns);
	return 0;
}
