/* Allocates on every kind of stack: the loader's, main's, a thread's, a coroutine's. */
#include <pthread.h>
#include <stdlib.h>
#include <ucontext.h>

#define OUTLINED __attribute__((noinline))

void *volatile kept;

OUTLINED static void make_block(void)
{
	kept = malloc(64);
}

OUTLINED static void handle_request(void)
{
	make_block();
	kept = NULL;
}

#ifdef LIBRARY
__attribute__((constructor)) static void at_load(void)
{
	handle_request();
	kept = NULL;
}
#else
static void *in_thread(void *unused)
{
	handle_request();
	return unused;
}

int main(void)
{
	static char stack[256 << 10];
	ucontext_t home, coroutine;
	pthread_t thread;

	handle_request();
	if (pthread_create(&thread, NULL, in_thread, NULL) || pthread_join(thread, NULL) ||
	    getcontext(&coroutine))
		return 1;
	coroutine.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof stack };
	coroutine.uc_link = &home;
	makecontext(&coroutine, handle_request, 0);
	return swapcontext(&home, &coroutine);
}
#endif
