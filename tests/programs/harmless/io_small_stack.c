// Makes long calls of each family on a coroutine's stack of 4 KiB, below which lies a page that
// faults. Each is the first from its place, and so takes the deepest path.
// build: -Wl,-z,now
#include "harmless.h"

#include <linux/futex.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <ucontext.h>

#define STACK_SIZE 4096

static void nap(void)
{
	CHECK(usleep(2000) == 0);
}

static void make_calls(void)
{
	static const struct timeval limit = { .tv_usec = 2000 };
	static const struct timespec time = { .tv_nsec = 2000000 };
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	static int word;
	int file = open(".", O_RDONLY), other = open(".", O_RDONLY), ends[2];
	char byte;

	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	CHECK(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0);
	CHECK(read(ends[0], &byte, 1) == -1 && errno == EAGAIN);
	CHECK(poll(&(struct pollfd){ .fd = dup(ends[1]), .events = POLLIN }, 1, 2) == 0);
	CHECK(syscall(SYS_futex, &word, FUTEX_WAIT, 0, &time) == -1 && errno == ETIMEDOUT);
	CHECK(pthread_once(&once, nap) == 0);
	CHECK(flock(file, LOCK_SH) == 0 && flock(other, LOCK_SH) == 0);
	nap();
	CHECK(close(file) == 0 && close(other) == 0);
}

int main(void)
{
	static ucontext_t outer, inner;
	size_t page = getpagesize();
	char *memory =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(memory != MAP_FAILED && mprotect(memory, page, PROT_NONE) == 0);
	CHECK(getcontext(&inner) == 0);
	inner.uc_stack = (stack_t){ .ss_sp = memory + page, .ss_size = STACK_SIZE };
	inner.uc_link = &outer;
	makecontext(&inner, make_calls, 0);
	CHECK(swapcontext(&outer, &inner) == 0);
	puts("ok");
}
