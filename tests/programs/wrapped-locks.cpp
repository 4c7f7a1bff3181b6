// Two unrelated locks behind each of several wrappers that are not inlined. One thread routine
// waits for both: once for the index's lock, and twice for the journal's.
#include <mutex>
#include <string>

#include "script.h"

KEEP void check(int error)
{
	CHECK(error == 0);
}

struct Mutex {
	pthread_mutex_t raw;

	KEEP Mutex()
	{
		check(pthread_mutex_init(&raw, nullptr));
		KEEP_FRAME();
	}
	KEEP void Lock()
	{
		check(pthread_mutex_lock(&raw));
		KEEP_FRAME();
	}
	KEEP void Unlock()
	{
		check(pthread_mutex_unlock(&raw));
		KEEP_FRAME();
	}
};

// These add two levels of wrapper, whose names do not suggest a lock.
struct Turnstile : Mutex {
	int visitors;

	KEEP Turnstile()
	{
		visitors = getpid();
	}
};

struct Gate : Turnstile {
	KEEP Gate()
	{
		visitors += getpid();
	}
};

// No call initializes this one.
struct Latch {
	pthread_mutex_t raw = PTHREAD_MUTEX_INITIALIZER;

	KEEP void Lock()
	{
		check(pthread_mutex_lock(&raw));
		KEEP_FRAME();
	}
	KEEP void Unlock()
	{
		check(pthread_mutex_unlock(&raw));
		KEEP_FRAME();
	}
};

template <class Lock> struct Index {
	Lock lock;

	KEEP Index()
	{
		KEEP_FRAME();
	}
};

template <class Lock> struct Journal {
	Lock lock;

	KEEP Journal()
	{
		KEEP_FRAME();
	}
};

struct Database {
	Mutex index, journal;

	KEEP Database()
	{
		KEEP_FRAME();
	}
};

template <class Lock> void *pass(void *lock)
{
	static_cast<Lock *>(lock)->Lock();
	static_cast<Lock *>(lock)->Unlock();
	return nullptr;
}

template <class Lock> KEEP void rebuild_index(Lock &lock)
{
	lock.Lock();

	pthread_t waiter = start(pass<Lock>, &lock);

	await_waiter(&lock.raw);
	lock.Unlock();
	join(waiter);
}

template <class Lock> KEEP void sync_journal(Lock &lock)
{
	lock.Lock();

	pthread_t waiter = start(pass<Lock>, &lock);

	await_waiter(&lock.raw);
	for (int i = 0; i < 500; i++) {
		void *volatile block = malloc(4321);

		free(block);
	}
	lock.Unlock();
	join(waiter);
}

template <class Lock> void use(Lock &index, Lock &journal)
{
	rebuild_index(index);
	sync_journal(journal);
	sync_journal(journal);
}

template <class Lock> void use_two_classes()
{
	auto *index = new Index<Lock>;
	auto *journal = new Journal<Lock>;

	use(index->lock, journal->lock);
	delete index;
	delete journal;
}

static Mutex *left, *right;
static pthread_barrier_t *meeting;

KEEP void *go_right(void *)
{
	left->Lock();
	if (meeting)
		pthread_barrier_wait(meeting);
	right->Lock();
	right->Unlock();
	left->Unlock();
	return nullptr;
}

KEEP void *go_left(void *)
{
	right->Lock();
	if (meeting)
		pthread_barrier_wait(meeting);
	left->Lock();
	left->Unlock();
	right->Unlock();
	return nullptr;
}

static void cross(bool at_once)
{
	left = new Mutex;
	right = new Mutex;
	if (!at_once) {
		join(start(go_right, nullptr));
		join(start(go_left, nullptr));
		return;
	}
	meeting = new pthread_barrier_t;
	check(pthread_barrier_init(meeting, nullptr, 2));
	start(go_right, nullptr);
	start(go_left, nullptr);
	await_waiter(&left->raw);
	await_waiter(&right->raw);
	usleep(30000);
	_exit(0);
}

int main(int, char **argv)
{
	std::string name = argv[1];

	if (name == "class") {
		use_two_classes<Mutex>();
	} else if (name == "levels") {
		use_two_classes<Gate>();
	} else if (name == "uninitialized") {
		use_two_classes<Latch>();
	} else if (name == "members") {
		Database database;

		use(database.index, database.journal);
	} else {
		cross(name == "deadlock");
	}
}
