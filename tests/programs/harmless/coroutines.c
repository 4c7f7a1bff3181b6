// Interleaves three swapcontext coroutines that yield from different call depths.
// Calls no longer nest on one stack, yet each must resume and return in the right place.
// allocates: 70001 x 600
#include "harmless.h"

#include <ucontext.h>

enum {
	COROUTINES = 3,
	ROUNDS = 200,
	STACK_SIZE = 64 * 1024
};

static ucontext_t scheduler, contexts[COROUTINES];
static int steps[COROUTINES], finished;

__attribute__((noinline)) static int yield_from(int id, int depth)
{
	if (depth > 0)
		return yield_from(id, depth - 1) + 1;
	void *block = malloc(70001);
	CHECK(swapcontext(&contexts[id], &scheduler) == 0);
	free(block);
	return 0;
}

static void coroutine(int id)
{
	for (int i = 0; i < ROUNDS; i++) {
		CHECK(yield_from(id, id * 3) == id * 3);
		steps[id]++;
	}
	finished++;
}

static void create(int id)
{
	CHECK(getcontext(&contexts[id]) == 0);
	contexts[id].uc_stack = (stack_t){ .ss_sp = malloc(STACK_SIZE), .ss_size = STACK_SIZE };
	contexts[id].uc_link = &scheduler;
	makecontext(&contexts[id], (void (*)(void))coroutine, 1, id);
}

static void resume(int id)
{
	CHECK(swapcontext(&scheduler, &contexts[id]) == 0);
}

int main(void)
{
	for (int id = 0; id < COROUTINES; id++)
		create(id);
	for (int turn = 0; turn < (ROUNDS + 1) * COROUTINES; turn++)
		resume(turn % COROUTINES);
	CHECK(finished == COROUTINES);
	for (int id = 0; id < COROUTINES; id++)
		CHECK(steps[id] == ROUNDS);
	puts("ok");
}
