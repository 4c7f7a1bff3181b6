// A child shares the memory but has zeroes for its thread-local storage, and calls _exit().
// Chromium drops its access to the file system in such a child.
// build: -Wl,-z,now
#include "harmless.h"

#include <stdalign.h>

__attribute__((no_instrument_function)) static int leave(void *unused)
{
	(void)unused;
	_exit(7);
}

int main(void)
{
	static alignas(64) char stack[65536];
	size_t page = getpagesize();
	char *storage = mmap(NULL, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(storage != MAP_FAILED && mprotect(storage + page, page, PROT_READ) == 0);
	expect_exit(clone(leave, stack + sizeof stack,
			  CLONE_VM | CLONE_VFORK | CLONE_SETTLS | SIGCHLD, NULL, NULL,
			  storage + page, NULL),
		    7);
	puts("ok");
}
