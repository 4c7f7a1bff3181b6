// Is busy with 1 KiB of stack to spare: in a coroutine, and in a handler on a small alternate
// stack. Below each lies a page that faults. It must read back the stack and the mask that it set.
// build: -Wl,-z,now
#include "harmless.h"

#include <alloca.h>
#include <ucontext.h>

#include "burn.h"

static char *bottom;

static char *map_stack(size_t size)
{
	size_t page = getpagesize();
	char *memory =
		mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(memory != MAP_FAILED && mprotect(memory, page, PROT_NONE) == 0);
	return bottom = memory + page;
}

// This is not instrumented, since the hooks need more.
static __attribute__((noinline, no_instrument_function)) void fill_stack(int unused)
{
	volatile char *filler = alloca((char *)__builtin_frame_address(0) - bottom - 1024);

	*filler = (char)unused;
	BURN(60)
}

static void in_coroutine(void)
{
	ucontext_t outside, inside;

	CHECK(getcontext(&inside) == 0);
	inside.uc_stack = (stack_t){ .ss_sp = map_stack(4096), .ss_size = 4096 };
	inside.uc_link = &outside;
	makecontext(&inside, (void (*)(void))fill_stack, 1, 0);
	CHECK(swapcontext(&outside, &inside) == 0);
}

static void in_handlers(void)
{
	stack_t stack = { .ss_sp = map_stack(16384), .ss_size = 16384 };
	struct sigaction action;
	stack_t old;

	handle(SIGUSR1, fill_stack, SA_ONSTACK);
	CHECK(sigaltstack(&stack, &old) == 0 && old.ss_flags == SS_DISABLE && !old.ss_sp);
	handle(SIGUSR2, fill_stack, SA_ONSTACK | SA_NODEFER);
	raise(SIGUSR1);
	raise(SIGUSR2);
	CHECK(sigaction(SIGUSR2, NULL, &action) == 0 && action.sa_mask.__val[0] == 0);
	BURN(30)

	CHECK(sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, &old) == 0);
	CHECK(old.ss_sp == stack.ss_sp && munmap(stack.ss_sp, stack.ss_size) == 0);
	CHECK(sigaltstack(NULL, &old) == 0 && old.ss_flags == SS_DISABLE);
}

int main(void)
{
	in_coroutine();
	in_handlers();
	in_coroutine();
	puts("ok");
}
