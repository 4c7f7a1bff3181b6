/*
 * Threads that wait for another's initializer. Each initializer runs on until the other threads are
 * asleep, so who waits for whom is known. The arguments name the cases.
 */
#include <atomic>
#include <mutex>
#include <stdexcept>
#include <string>
#include <sys/syscall.h>
#include <thread>
#include <threads.h>

#include "script.h"

static pthread_once_t posix_flag = PTHREAD_ONCE_INIT;
static pthread_once_t cancelled_flag = PTHREAD_ONCE_INIT;
static ::once_flag c11_flag = ONCE_FLAG_INIT;
static std::once_flag loaded, retried;

static std::thread users[2];
static std::atomic<int> user_tids[2];
static int runs;

static bool is_asleep(int tid)
{
	FILE *file = fopen(("/proc/self/task/" + std::to_string(tid) + "/syscall").c_str(), "r");
	char line[256] = "";

	CHECK(file && fgets(line, sizeof line, file) && fclose(file) == 0);
	return atol(line) == SYS_futex;
}

/* An initializer calls this. It returns once two threads have waited in @use for 30 ms. */
static void keep_users_waiting(void (*use)())
{
	for (int i = 0; i < 2; i++) {
		user_tids[i] = 0;
		users[i] = std::thread([=] {
			user_tids[i] = gettid();
			use();
		});
		while (!user_tids[i] || !is_asleep(user_tids[i]))
			usleep(500);
	}
	usleep(30000);
}

static void join_users(int expected_runs)
{
	for (auto &user : users)
		user.join();
	CHECK(runs == expected_runs);
	runs = 0;
}

static void count_run()
{
	runs++;
}

KEEP void use_posix()
{
	pthread_once(&posix_flag, count_run);
	KEEP_FRAME();
}

KEEP void own_posix()
{
	pthread_once(&posix_flag, [] { keep_users_waiting(use_posix); });
	join_users(0);
}

KEEP void use_c11()
{
	::call_once(&c11_flag, count_run);
	KEEP_FRAME();
}

KEEP void own_c11()
{
	::call_once(&c11_flag, [] { keep_users_waiting(use_c11); });
	join_users(0);
}

KEEP void use_loaded()
{
	std::call_once(loaded, count_run);
}

KEEP void own_loaded()
{
	std::call_once(loaded, keep_users_waiting, use_loaded);
	join_users(0);
}

KEEP int get_table(int (*build)())
{
	static int table = build();

	return table;
}

KEEP void use_static()
{
	CHECK(get_table([] { return 1; }) == 7);
}

KEEP void own_static()
{
	CHECK(get_table([] { return keep_users_waiting(use_static), 7; }) == 7);
	join_users(0);
}

/* In the next three cases the first initializer does not finish, so one user runs its own. */
KEEP void use_retried()
{
	std::call_once(retried, count_run);
}

KEEP void throw_in_once()
{
	try {
		std::call_once(retried, [] {
			keep_users_waiting(use_retried);
			throw std::runtime_error("no");
		});
		CHECK(false);
	} catch (const std::runtime_error &) {
	}
	join_users(1);
}

KEEP int get_second_try(int (*build)())
{
	static int second_try = build();

	return second_try;
}

KEEP void use_second_try()
{
	CHECK(get_second_try([] { return ++runs; }) == 1);
}

KEEP void throw_in_static()
{
	try {
		get_second_try([]() -> int {
			keep_users_waiting(use_second_try);
			throw std::runtime_error("no");
		});
		CHECK(false);
	} catch (const std::runtime_error &) {
	}
	join_users(1);
}

KEEP void use_cancelled()
{
	pthread_once(&cancelled_flag, count_run);
	KEEP_FRAME();
}

KEEP void *be_cancelled(void *)
{
	pthread_once(&cancelled_flag, [] {
		keep_users_waiting(use_cancelled);
		pthread_cancel(pthread_self());
		pthread_testcancel();
	});
	return nullptr;
}

static void cancel_in_once()
{
	void *result;

	CHECK(pthread_join(start(be_cancelled, nullptr), &result) == 0);
	CHECK(result == PTHREAD_CANCELED);
	join_users(1);
}

/* Nobody waits for any of these. */
static void alone()
{
	for (int i = 0; i < 5000; i++) {
		std::once_flag flag;

		std::call_once(flag, count_run);
		std::call_once(flag, count_run);
	}
	CHECK(runs == 5000);
	runs = 0;
}

/* The initializer wants a mutex whose holder wants the flag. */
static std::mutex config_lock;

static void hang()
{
	static std::atomic<int> tid;

	config_lock.lock();
	std::thread([] {
		std::call_once(loaded, [] {
			tid = gettid();
			config_lock.lock();
		});
	}).detach();
	while (!tid)
		usleep(500);
	use_loaded();
}

int main(int, char **argv)
{
	static const struct {
		std::string name;
		void (*run)();
	} cases[] = {
		{ "posix", own_posix },
		{ "c11", own_c11 },
		{ "cxx", own_loaded },
		{ "static", own_static },
		{ "throw_in_once", throw_in_once },
		{ "throw_in_static", throw_in_static },
		{ "cancel", cancel_in_once },
		{ "alone", alone },
		{ "hang", hang },
	};

	while (*++argv) {
		for (const auto &known : cases) {
			if (known.name == *argv)
				known.run();
		}
	}
}
