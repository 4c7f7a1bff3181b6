// Exits in every way while four threads are busy, and from two threads at once.
// The status must arrive, and nobody may die in the middle of an event.
// allocates: 70001 x 14
#include "harmless.h"

static pthread_barrier_t barrier;

static void *exit_together(void *unused)
{
	(void)unused;
	pthread_barrier_wait(&barrier);
	_exit(7);
}

static void leave(int round)
{
	pthread_t thread;

	leave_mark(70001);
	start_busy_threads();
	switch (round % 7) {
	case 0:
		exit(7);
	case 1:
		_exit(7);
	case 2:
		_Exit(7);
	case 3:
		quick_exit(7);
	case 4:
		syscall(SYS_exit_group, 7);
		break;
	default:
		pthread_barrier_init(&barrier, NULL, 2);
		CHECK(pthread_create(&thread, NULL, exit_together, NULL) == 0);
		exit_together(NULL);
	}
}

int main(void)
{
	in_children(leave, 14, 7);
	puts("ok");
}
