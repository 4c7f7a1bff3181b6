#include "wrappers/dropin/exclusion.h"

#include <errno.h>

#include "runtime/core/process.h"

#define STEP_NS (50 * NS_PER_US)

static bool await_zero(uint32_t *count, uint64_t limit_ns)
{
	uint64_t deadline = clock_monotonic_ns() + limit_ns;
	int saved_errno = errno;
	uint32_t seen;

	while ((seen = uatomic_read(count)) && clock_monotonic_ns() < deadline)
		process_sleep(count, seen, STEP_NS);
	errno = saved_errno;
	return !seen;
}

void exclusion_enter_or_back_off(uint32_t *own, uint32_t *other, uint64_t limit_ns)
{
	for (bool may_wait = true;; may_wait = await_zero(other, limit_ns)) {
		uatomic_add_return(own, 1);
		if (!may_wait || !uatomic_read(other))
			return;
		exclusion_leave(own);
	}
}

void exclusion_enter(uint32_t *own, uint32_t *other, uint64_t limit_ns)
{
	uatomic_add_return(own, 1);
	if (!await_zero(other, limit_ns))
		uatomic_set(other, 0);
}

/* The count is zero already if the other side's wait has timed out, or after a fork. */
void exclusion_leave(uint32_t *own)
{
	uint32_t seen;

	while ((seen = uatomic_read(own)) && uatomic_cmpxchg(own, seen, seen - 1) != seen)
		;
}
