// Waits for locks in signal handlers: on an alternate stack with 4 KiB beyond the kernel's needs,
// and on a thread's smallest stack. Below each lies a page that faults.
// build: -Wl,-z,now
// allocates: 70001 x 1
#include "harmless.h"

#include <limits.h>

static volatile sig_atomic_t handled;
static volatile uintptr_t handler_frame;

static void measure(int number)
{
	(void)number;
	handler_frame = (uintptr_t)__builtin_frame_address(0);
}

static void wait_in_handler(int number)
{
	(void)number;
	wait_once();
	handled++;
}

static void *raise_here(void *unused)
{
	(void)unused;
	raise(SIGUSR1);
	return NULL;
}

int main(void)
{
	size_t page = getpagesize(), size = 65536;
	char *memory =
		mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	stack_t stack = { .ss_sp = memory + page, .ss_size = size };
	pthread_attr_t attributes;
	pthread_t thread;

	CHECK(memory != MAP_FAILED && mprotect(memory, page, PROT_NONE) == 0);
	CHECK(sigaltstack(&stack, NULL) == 0);
	handle(SIGUSR1, measure, SA_ONSTACK);
	raise(SIGUSR1);
	stack.ss_size = (uintptr_t)stack.ss_sp + size - handler_frame + 4096;
	if (sigaltstack(&stack, NULL) != 0)
		err(77, "sigaltstack");
	handle(SIGUSR1, wait_in_handler, SA_ONSTACK);
	raise(SIGUSR1);

	pthread_attr_init(&attributes);
	CHECK(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
	CHECK(pthread_create(&thread, &attributes, raise_here, NULL) == 0);
	CHECK(pthread_join(thread, NULL) == 0 && handled == 2);
	leave_mark(70001);
	puts("ok");
}
