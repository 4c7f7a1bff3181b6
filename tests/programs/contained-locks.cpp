// Four unrelated locks that the C++ library constructs. Without optimization, about ten of its
// frames lie between each lock and its owner. They are waited for once, twice, 3 and 4 times.
#include <map>
#include <memory>

#include "script.h"

struct Mutex {
	pthread_mutex_t raw;

	Mutex()
	{
		CHECK(pthread_mutex_init(&raw, nullptr) == 0);
	}
};

static std::shared_ptr<Mutex> index_lock, journal_lock;
static std::map<int, Mutex> cache_locks, stats_locks;

static Mutex &open_index()
{
	index_lock = std::make_shared<Mutex>();
	return *index_lock;
}

static Mutex &open_journal()
{
	journal_lock = std::make_shared<Mutex>();
	return *journal_lock;
}

static Mutex &open_cache()
{
	return cache_locks[1];
}

static Mutex &open_stats()
{
	return stats_locks[1];
}

static void *pass(void *lock)
{
	pthread_mutex_lock(&static_cast<Mutex *>(lock)->raw);
	pthread_mutex_unlock(&static_cast<Mutex *>(lock)->raw);
	return nullptr;
}

static void contend(Mutex &lock, int times)
{
	for (int i = 0; i < times; i++) {
		pthread_mutex_lock(&lock.raw);

		pthread_t waiter = start(pass, &lock);

		await_waiter(&lock.raw);
		pthread_mutex_unlock(&lock.raw);
		join(waiter);
	}
}

int main()
{
	contend(open_index(), 1);
	contend(open_journal(), 2);
	contend(open_cache(), 3);
	contend(open_stats(), 4);
}
