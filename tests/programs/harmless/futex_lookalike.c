// Waits on a futex whose surroundings happen to look like those of an abseil thread: an aligned
// object that points to a node on the stack, which points back. No other word is a valid pointer.
#include "harmless.h"

#include <linux/futex.h>
#include <stdalign.h>

static struct {
	alignas(256) uintptr_t words[8];
	int futex;
} object;

static void wait_with(uintptr_t first_word)
{
	static const uintptr_t has_waiters = 4;
	volatile uintptr_t node[] = { (uintptr_t)&has_waiters, first_word, 0, 0, 0,
				      (uintptr_t)&object };

	object.words[0] = 256;
	object.words[1] = (uintptr_t)&node[1];
	CHECK(syscall(SYS_futex, &object.futex, FUTEX_WAIT_PRIVATE, 0,
		      &(struct timespec){ .tv_nsec = 1000 }) == -1 &&
	      errno == ETIMEDOUT);
}

int main(void)
{
	static const intptr_t like_a_mode[] = { 9, 8 };

	wait_with(0);
	wait_with(12345678);
	wait_with((uintptr_t)like_a_mode);
	puts("ok");
}
