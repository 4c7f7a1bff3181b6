/*
 * Each case makes threads wait for a mutex of abseil or TBB, or for something that is no lock.
 * Every waiter of these sleeps on a futex of its own, and is woken by the thread just before it.
 */
#include <absl/synchronization/mutex.h>
#include <absl/synchronization/notification.h>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <map>
#include <oneapi/tbb/mutex.h>
#include <sys/syscall.h>
#include <thread>
#include <vector>

#define KEEP __attribute__((noinline))

using namespace std::chrono_literals;

static absl::Mutex table_lock;
static absl::Mutex other_lock;
static absl::Mutex queue_lock;
static absl::CondVar changed;
static absl::Notification finished;
static tbb::mutex pool_lock;
static bool has_work;

static std::vector<std::thread> threads;

/* This keeps the unlock before it from being a tail call. */
struct Frame {
	~Frame()
	{
		asm volatile("");
	}
};

static size_t count_sleepers()
{
	size_t count = 0;

	for (const auto &task : std::filesystem::directory_iterator("/proc/self/task")) {
		std::string name;
		long call = 0;

		std::ifstream(task.path() / "comm") >> name;
		std::ifstream(task.path() / "syscall") >> call;
		count += name == "waiter" && call == SYS_futex;
	}
	return count;
}

/* Starts a thread, and returns once it sleeps like all before it. */
static void start(void (*work)())
{
	threads.emplace_back([work] {
		pthread_setname_np(pthread_self(), "waiter");
		work();
	});
	while (count_sleepers() < threads.size())
		std::this_thread::sleep_for(1ms);
}

static void linger()
{
	std::this_thread::sleep_for(30ms);
}

KEEP void look_up()
{
	Frame frame;
	absl::ReaderMutexLock hold(&table_lock);
}

KEEP void insert()
{
	Frame frame;
	absl::MutexLock hold(&table_lock);
}

KEEP void use_other()
{
	Frame frame;
	absl::MutexLock hold(&other_lock);
}

KEEP void hold_other()
{
	Frame frame;
	absl::MutexLock hold(&other_lock);

	start(use_other);
	linger();
}

KEEP void compact()
{
	Frame frame;
	absl::MutexLock hold(&table_lock);

	start(insert);
	start(insert);
	start(look_up);
	hold_other();
}

KEEP void await_work()
{
	Frame frame;
	absl::MutexLock hold(&queue_lock, absl::Condition(&has_work));
}

KEEP void await_change()
{
	Frame frame;
	absl::MutexLock hold(&queue_lock);

	while (!has_work)
		changed.Wait(&queue_lock);
}

KEEP void await_finish()
{
	Frame frame;

	finished.WaitForNotification();
}

KEEP void set_work(bool value)
{
	Frame frame;
	absl::MutexLock hold(&queue_lock);

	has_work = value;
}

KEEP void add_work()
{
	set_work(false);
	start(await_work);
	linger();
	set_work(true);
}

KEEP void signal_change()
{
	Frame frame;

	set_work(false);
	start(await_change);
	linger();
	set_work(true);
	changed.Signal();
}

KEEP void finish()
{
	Frame frame;

	start(await_finish);
	linger();
	finished.Notify();
}

KEEP void borrow()
{
	Frame frame;
	tbb::mutex::scoped_lock hold(pool_lock);
}

KEEP void refill()
{
	Frame frame;
	tbb::mutex::scoped_lock hold(pool_lock);

	for (int i = 0; i < 3; i++)
		start(borrow);
	linger();
}

int main(int argc, char **argv)
{
	const std::map<std::string, void (*)()> cases = {
		{ "compact", compact },
		{ "add_work", add_work },
		{ "signal_change", signal_change },
		{ "finish", finish },
		{ "refill", refill },
	};

	for (int i = 1; i < argc; i++) {
		auto found = cases.find(argv[i]);

		if (found == cases.end())
			return 2;
		found->second();
		for (std::thread &thread : threads)
			thread.join();
		threads.clear();
	}
	return 0;
}
