// Throws and rethrows through nested frames in two threads, and lets operator new fail.
// Every destructor must run, the lock must be released, and each exception must be caught.
#include <atomic>
#include <mutex>
#include <stdexcept>
#include <stdint.h>
#include <string.h>
#include <string>
#include <thread>

#include "script.h"

static std::mutex lock;
static std::atomic<int> destroyed, caught;
static volatile size_t huge = SIZE_MAX / 4;

struct Frame {
	std::string text = std::string(100, 'x');

	~Frame()
	{
		destroyed++;
	}
};

static void descend(int depth)
{
	Frame frame;

	if (depth == 1) {
		std::lock_guard<std::mutex> guard(lock);
		throw std::runtime_error("bottom");
	}
	if (depth > 1)
		descend(depth - 1);
}

static void rethrow()
{
	try {
		descend(10);
	} catch (...) {
		throw;
	}
}

static void work()
{
	for (int i = 0; i < 50; i++) {
		try {
			rethrow();
		} catch (const std::runtime_error &error) {
			caught += strcmp(error.what(), "bottom") == 0;
		}
	}
}

int main()
{
	std::thread other(work);

	work();
	other.join();
	CHECK(caught == 100 && destroyed == 1000);
	try {
		operator delete(operator new(huge));
		errx(1, "operator new did not throw");
	} catch (const std::bad_alloc &) {
		puts("ok");
	}
}
