// One wait each for a std::mutex, a std::shared_mutex and a std::condition_variable.
#include <condition_variable>
#include <mutex>
#include <shared_mutex>

#include "cases.h"

namespace shop
{
std::mutex till;
#if __cplusplus >= 201703L
std::shared_mutex prices;
#else // Clang before 16 defaults to C++14.
std::shared_timed_mutex prices;
#endif
std::condition_variable delivered;
std::mutex door;
bool in_stock;

void *pay(void *)
{
	std::lock_guard<std::mutex> guard(till);

	return nullptr;
}

pthread_t count_cash()
{
	std::lock_guard<std::mutex> guard(till);

	return start_blocked(pay, &till);
}

void *browse(void *)
{
	std::shared_lock<decltype(prices)> guard(prices);

	return nullptr;
}

pthread_t reprice()
{
	std::unique_lock<decltype(prices)> guard(prices);

	return start_blocked(browse, &prices);
}

void *await_stock(void *)
{
	std::unique_lock<std::mutex> guard(door);

	delivered.wait(guard, [] { return in_stock; });
	return nullptr;
}

pthread_t deliver()
{
	pthread_t waiter = start_blocked(await_stock, &delivered);

	door.lock();
	in_stock = true;
	door.unlock();
	delivered.notify_one();
	return waiter;
}
} // namespace shop

int main()
{
	join(shop::count_cash());
	join(shop::reprice());
	join(shop::deliver());
}
