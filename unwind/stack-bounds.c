#include "unwind/stack-bounds.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>

#include "unwind/unwind.h"

/* Any part of a thread's stack that is deeper than this is treated as foreign. */
#define OWN_BYTES_MAX ((uintptr_t)8 << 20)

__thread struct own_stack stack_bounds_own = { .low = UINTPTR_MAX };

static const bool *sandboxed;

void unwind_watch_sandbox(const bool *flag)
{
	sandboxed = flag;
}

bool stack_bounds_may_ask_kernel(void)
{
	return !sandboxed || !__atomic_load_n(sandboxed, __ATOMIC_RELAXED);
}

/*
 * A futex wait reads its word first, and fails with EFAULT if it cannot. It returns at once if the
 * word has another value. Of all system calls, a seccomp filter is least likely to forbid this one.
 */
static bool is_page_readable(uintptr_t page)
{
	static const struct timespec no_time;
	const uintptr_t unlikely_value = 0x7e57ab1e;

	return machine_system_call(SYS_futex, page, FUTEX_WAIT_PRIVATE, unlikely_value,
				   (uintptr_t)&no_time) != -EFAULT;
}

bool stack_bounds_check(uintptr_t address, uintptr_t *checked_page)
{
	uintptr_t last = page_of(address + MACHINE_WORD - 1);

	for (uintptr_t page = page_of(address); page <= last; page += STACK_PAGE_BYTES) {
		if (!page || (page != *checked_page && stack_bounds_may_ask_kernel() &&
			      !is_page_readable(page)))
			return false;
		*checked_page = page;
	}
	return true;
}

bool stack_bounds_is_readable(uintptr_t address, size_t size)
{
	uintptr_t first = page_of(address), last = page_of(address + size - 1);

	return first && address >> MACHINE_ADDRESS_BITS == 0 && stack_bounds_may_ask_kernel() &&
	       is_page_readable(first) && (last == first || is_page_readable(last));
}

static bool is_main_thread(void)
{
	return machine_system_call(SYS_gettid, 0, 0, 0, 0) ==
	       machine_system_call(SYS_getpid, 0, 0, 0, 0);
}

bool stack_bounds_extend_own(uintptr_t sp)
{
	struct own_stack *own = &stack_bounds_own;
	uintptr_t descriptor = machine_thread_descriptor();
	uintptr_t known = own->low < descriptor ? own->low : page_of(descriptor);

	if (descriptor - sp > OWN_BYTES_MAX || sp < own->floor || !stack_bounds_may_ask_kernel())
		return false;
	/* The main thread's descriptor is among the libraries, and not above its stack. */
	if (own->low == UINTPTR_MAX && is_main_thread()) {
		own->floor = UINTPTR_MAX;
		return false;
	}
	/* A guard page lies between a thread's stack and whatever is below it. */
	for (uintptr_t page = page_of(sp); page < known; page += STACK_PAGE_BYTES) {
		if (!is_page_readable(page)) {
			own->floor = page + STACK_PAGE_BYTES;
			return false;
		}
	}
	own->low = page_of(sp);
	return true;
}
