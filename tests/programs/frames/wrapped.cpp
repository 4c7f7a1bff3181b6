// One wait for a lock that is taken through a guard and a wrapper class.
#include "../script.h"

#ifndef WRAPPER
#define WRAPPER NOINLINE
#endif

struct Mutex {
	pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

	WRAPPER void Lock()
	{
		CHECK(pthread_mutex_lock(&mutex) == 0);
	}

	WRAPPER void Unlock()
	{
		CHECK(pthread_mutex_unlock(&mutex) == 0);
	}
};

struct Guard {
	Mutex &mutex;

	WRAPPER explicit Guard(Mutex &locked) : mutex(locked)
	{
		mutex.Lock();
		KEEP_FRAME();
	}

	WRAPPER ~Guard()
	{
		mutex.Unlock();
		KEEP_FRAME();
	}
};

static Mutex index_lock;

/* It does nothing but lock, and is still the program's own. */
NOINLINE static void *look_up(void *unused)
{
	Guard guard(index_lock);

	return unused;
}

NOINLINE static pthread_t rebuild_index()
{
	Guard guard(index_lock);
	pthread_t reader = start(look_up, nullptr);

	await_waiter(&index_lock.mutex);
	usleep(30000);
	return reader;
}

int main()
{
	join(rebuild_index());
}
