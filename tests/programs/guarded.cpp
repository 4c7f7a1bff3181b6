// One wait for a std::mutex, held through a std::lock_guard in a member of a template.
#include <mutex>

#include "script.h"

namespace bank
{
std::mutex ledger_lock;

template <typename Amount> struct Account {
	NOINLINE pthread_t deposit(Amount ms)
	{
		std::lock_guard<std::mutex> guard(ledger_lock); /* guards */

		return keep_waiting(ledger_lock.native_handle(), ms);
	}
};
} // namespace bank

int main()
{
	join(bank::Account<int>().deposit(30));
}
