// Calls _exit or exec from a signal handler that interrupts locking, installed in several ways.
// The status must arrive, and the interrupted event must not stay half-written.
// allocates: 70001 x 24
#include "harmless.h"

static void leave(int number)
{
	(void)number;
	_exit(0);
}

static void replace(int number)
{
	(void)number;
	execl("/bin/true", "true", NULL);
	_exit(1);
}

static void await_the_end(int round)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	void (*handler)(int) = round % 2 ? leave : replace;

	leave_mark(70001);
	if (round % 3 == 0)
		handle(SIGALRM, handler, 0);
	else
		CHECK((round % 3 == 1 ? signal : sysv_signal)(SIGALRM, handler) == SIG_DFL);
	ualarm(1000, 0);
	for (;;) {
		pthread_mutex_lock(&lock);
		pthread_mutex_unlock(&lock);
	}
}

int main(void)
{
	in_children(await_the_end, 24, 0);
	puts("ok");
}
