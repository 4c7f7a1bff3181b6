/* One helper creates two locks. The arguments are the milliseconds that each is waited for. */
#include "script.h"

static NOINLINE pthread_mutex_t *create(void)
{
	pthread_mutex_t *lock = malloc(sizeof(pthread_mutex_t));

	CHECK(lock && pthread_mutex_init(lock, NULL) == 0);
	return lock;
}

static pthread_mutex_t *index_lock, *log_lock;

static NOINLINE void open_index(void)
{
	index_lock = create();
}

static NOINLINE void open_log(void)
{
	log_lock = create();
}

static void contend(pthread_mutex_t *lock, const char *argument)
{
	int ms = (int)strtol(argument, NULL, 10);

	if (!ms)
		return;
	pthread_mutex_lock(lock);

	pthread_t waiter = keep_waiting(lock, ms);

	pthread_mutex_unlock(lock);
	join(waiter);
}

int main(int argc, char **argv)
{
	CHECK(argc == 3);
	open_index();
	open_log();
	contend(index_lock, argv[1]);
	contend(log_lock, argv[2]);
	return 0;
}
