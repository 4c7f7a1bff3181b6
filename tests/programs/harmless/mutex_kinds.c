// Exercises recursive, error-checking, priority-inheritance and process-shared mutexes.
// Each must return its documented codes and exclude other threads or processes.
#include "harmless.h"

enum {
	ROUNDS = 2000
};

struct counter {
	pthread_mutex_t lock;
	int value;
};

static void *increment(void *arg)
{
	struct counter *counter = arg;

	for (int i = 0; i < ROUNDS; i++) {
		CHECK(pthread_mutex_lock(&counter->lock) == 0);
		counter->value++;
		CHECK(pthread_mutex_unlock(&counter->lock) == 0);
	}
	return NULL;
}

static struct counter *new_counter(int (*set)(pthread_mutexattr_t *, int), int setting)
{
	struct counter *counter = mmap(NULL, sizeof *counter, PROT_READ | PROT_WRITE,
				       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_mutexattr_t attr;

	pthread_mutexattr_init(&attr);
	CHECK(counter != MAP_FAILED && set(&attr, setting) == 0);
	CHECK(pthread_mutex_init(&counter->lock, &attr) == 0);
	return counter;
}

int main(void)
{
	struct counter *c = new_counter(pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE);
	pthread_t thread;
	int status;

	CHECK(pthread_mutex_lock(&c->lock) == 0 && pthread_mutex_trylock(&c->lock) == 0);
	CHECK(pthread_mutex_unlock(&c->lock) == 0 && pthread_mutex_unlock(&c->lock) == 0);
	CHECK(pthread_mutex_unlock(&c->lock) == EPERM);

	c = new_counter(pthread_mutexattr_settype, PTHREAD_MUTEX_ERRORCHECK);
	CHECK(pthread_mutex_unlock(&c->lock) == EPERM && pthread_mutex_lock(&c->lock) == 0);
	CHECK(pthread_mutex_lock(&c->lock) == EDEADLK && pthread_mutex_trylock(&c->lock) == EBUSY);

	c = new_counter(pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
	CHECK(pthread_create(&thread, NULL, increment, c) == 0);
	increment(c);
	CHECK(pthread_join(thread, NULL) == 0 && c->value == 2 * ROUNDS);

	c = new_counter(pthread_mutexattr_setpshared, PTHREAD_PROCESS_SHARED);
	pid_t pid = fork();
	increment(c);
	if (pid == 0)
		_exit(0);
	CHECK(pid > 0 && waitpid(pid, &status, 0) == pid && status == 0);
	CHECK(c->value == 2 * ROUNDS);
	puts("ok");
}
