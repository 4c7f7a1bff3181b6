// A thread overflows its stack again and again, and the handler of the fault jumps back. Each round
// starts a little deeper, so that the fault strikes at every point of an event in turn.
// build: -Wl,-z,now
// allocates: 70001 x 1
#include "harmless.h"

#include <alloca.h>
#include <setjmp.h>

#define ROUNDS 64
#define STACK_BYTES 131072 /* The least that aarch64 allows. */

static sigjmp_buf recovery;
static volatile bool for_ever = true;

static __attribute__((no_instrument_function)) void recover(int number)
{
	(void)number;
	siglongjmp(recovery, 1);
}

static __attribute__((noinline)) int descend(int depth)
{
	volatile int frame[128];

	frame[0] = depth;
	return for_ever ? descend(depth + 1) + frame[0] : 0;
}

static __attribute__((noinline)) void descend_from(size_t offset)
{
	volatile char *gap = alloca(offset + 1);

	*gap = (char)descend(0);
}

static void *overflow(void *unused)
{
	static char signal_stack[STACK_BYTES];
	static int round;

	CHECK(sigaltstack(&(stack_t){ .ss_sp = signal_stack, .ss_size = STACK_BYTES }, NULL) == 0);
	for (round = 0; round < ROUNDS; round++) {
		if (sigsetjmp(recovery, 1) == 0)
			descend_from((size_t)round * 16);
	}
	return unused;
}

int main(void)
{
	pthread_attr_t attributes;
	pthread_t thread;

	handle(SIGSEGV, recover, SA_ONSTACK);
	pthread_attr_init(&attributes);
	CHECK(pthread_attr_setstacksize(&attributes, STACK_BYTES) == 0);
	CHECK(pthread_create(&thread, &attributes, overflow, NULL) == 0);
	CHECK(pthread_join(thread, NULL) == 0);
	leave_mark(70001);
	puts("ok");
}
