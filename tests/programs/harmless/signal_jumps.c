// A timer's handler waits for a lock and then leaves through siglongjmp, from the thread's own
// stack and from an alternate one. What it interrupted never resumes, and the rest must go on.
// allocates: 70001 x 1
#include "harmless.h"

#include <setjmp.h>

static sigjmp_buf landing;

static void jump(int number)
{
	(void)number;
	wait_once();
	siglongjmp(landing, 1);
}

static void interrupt_once(void)
{
	if (sigsetjmp(landing, 1))
		return;
	ualarm(100, 0);
	for (;;)
		wait_once();
}

int main(void)
{
	static char memory[65536];

	CHECK(sigaltstack(&(stack_t){ .ss_sp = memory, .ss_size = sizeof memory }, NULL) == 0);
	for (int i = 0; i < 400; i++) {
		handle(SIGALRM, jump, i % 2 ? SA_ONSTACK : 0);
		interrupt_once();
	}
	leave_mark(70001);
	puts("ok");
}
