/*
 * One waiter is kept waiting by two holders in turn, 70% of the time by the first. Each holder
 * keeps its own account and makes up for oversleeping, so the shares hold on a busy machine too.
 */
#include <semaphore.h>
#include <time.h>

#include "script.h"

#define ROUNDS 30

struct holder {
	long share_us;
	long owed_us;
	sem_t turn;
	sem_t holding;
};

static pthread_mutex_t shared_lock = PTHREAD_MUTEX_INITIALIZER;
static struct holder holders[] = { { .share_us = 14000 }, { .share_us = 6000 } };

static long now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static NOINLINE void use_share(struct holder *holder)
{
	long began = now_us();

	sem_post(&holder->holding);
	await_waiter(&shared_lock);
	holder->owed_us += holder->share_us;
	if (holder->owed_us > 0)
		usleep(holder->owed_us);
	holder->owed_us -= now_us() - began;
}

static void *hold_70(void *holder)
{
	for (int round = 0; round < ROUNDS; round++) {
		sem_wait(&holders[0].turn);
		pthread_mutex_lock(&shared_lock);
		use_share(holder);
		pthread_mutex_unlock(&shared_lock);
	}
	return NULL;
}

static void *hold_30(void *holder)
{
	for (int round = 0; round < ROUNDS; round++) {
		sem_wait(&holders[1].turn);
		pthread_mutex_lock(&shared_lock);
		use_share(holder);
		pthread_mutex_unlock(&shared_lock);
	}
	return NULL;
}

int main(void)
{
	for (int i = 0; i < 2; i++)
		CHECK(sem_init(&holders[i].turn, 0, 0) == 0 &&
		      sem_init(&holders[i].holding, 0, 0) == 0);

	pthread_t first = start(hold_70, &holders[0]);
	pthread_t second = start(hold_30, &holders[1]);

	pass_gate();
	for (int turn = 0; turn < 2 * ROUNDS; turn++) {
		sem_post(&holders[turn % 2].turn);
		sem_wait(&holders[turn % 2].holding);
		take_briefly(&shared_lock);
	}
	join(first);
	join(second);
	return 0;
}
