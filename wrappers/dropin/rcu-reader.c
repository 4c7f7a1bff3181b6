/*
 * A thread registers as an RCU reader of liblttng-ust at its first event. That takes a mutex which
 * liblttng-ust does not hold across a fork, and a child that inherits it locked hangs at its exit.
 * So registrations and forks wait for each other here.
 */
#include "runtime/core/process.h"
#include "wrappers/dropin/dropin.h"
#include "wrappers/dropin/exclusion.h"

#define EXCLUSION_LIMIT_NS (500 * NS_PER_MS)

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): ld's --wrap names them. */
void __real_lttng_ust_urcu_register(void);
__attribute__((used, visibility("hidden"))) void __wrap_lttng_ust_urcu_register(void);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

void __wrap_lttng_ust_urcu_register(void)
{
	exclusion_enter_or_back_off(&weft_process.registering_threads,
				    &weft_process.forking_threads, EXCLUSION_LIMIT_NS);
	__real_lttng_ust_urcu_register();
	exclusion_leave(&weft_process.registering_threads);
}

void rcu_reader_before_fork(void)
{
	exclusion_enter(&weft_process.forking_threads, &weft_process.registering_threads,
			EXCLUSION_LIMIT_NS);
}

void rcu_reader_after_fork_in_parent(void)
{
	exclusion_leave(&weft_process.forking_threads);
}
