/*
 * A thread registers as an RCU reader of liblttng-ust at its first event. That takes a mutex which
 * liblttng-ust does not hold across a fork, and a child that inherits it locked hangs at its exit.
 * So registrations and forks wait for each other here.
 *
 * Either thread may hold a lock that the other needs, so each gives up waiting after a while.
 */
#include <errno.h>

#include "runtime/core/process.h"
#include "wrappers/dropin/dropin.h"

#define RETRY_NS NS_PER_MS
#define TRIES_MAX 500

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): ld's --wrap names them. */
void __real_lttng_ust_urcu_register(void);
__attribute__((used, visibility("hidden"))) void __wrap_lttng_ust_urcu_register(void);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* Returns false if @count was 0 already. */
static bool sleep_unless_zero(uint32_t *count)
{
	uint32_t seen = uatomic_read(count);
	int saved_errno = errno;

	if (seen)
		process_sleep(count, seen, RETRY_NS);
	errno = saved_errno;
	return seen;
}

void __wrap_lttng_ust_urcu_register(void)
{
	uatomic_add_return(&weft_process.registering_threads, 1);
	for (int i = 0; i < TRIES_MAX && uatomic_read(&weft_process.forking_threads); i++) {
		uatomic_sub_return(&weft_process.registering_threads, 1);
		sleep_unless_zero(&weft_process.forking_threads);
		uatomic_add_return(&weft_process.registering_threads, 1);
	}
	__real_lttng_ust_urcu_register();
	uatomic_sub_return(&weft_process.registering_threads, 1);
}

void rcu_reader_before_fork(void)
{
	uatomic_add_return(&weft_process.forking_threads, 1);
	for (int i = 0; i < TRIES_MAX && sleep_unless_zero(&weft_process.registering_threads); i++)
		continue;
}

void rcu_reader_after_fork_in_parent(void)
{
	uatomic_sub_return(&weft_process.forking_threads, 1);
}
