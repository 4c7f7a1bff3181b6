// Forks while another thread is inside dl_iterate_phdr, whose lock the child inherits for good.
// The child never asks for that lock itself, so it must be able to lock, allocate and exit.
// allocates: 70001 x 2
#include "harmless.h"

#include <link.h>

static pthread_barrier_t barrier;

static int stay_inside(struct dl_phdr_info *info, size_t size, void *unused)
{
	(void)info;
	(void)size;
	(void)unused;
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	return 1;
}

static void *iterate(void *unused)
{
	(void)unused;
	dl_iterate_phdr(stay_inside, NULL);
	return NULL;
}

static void child(int unused)
{
	(void)unused;
	leave_mark(70001);
}

int main(void)
{
	pthread_t thread;

	pthread_barrier_init(&barrier, NULL, 2);
	CHECK(pthread_create(&thread, NULL, iterate, NULL) == 0);
	pthread_barrier_wait(&barrier);
	in_children(child, 2, 0);
	pthread_barrier_wait(&barrier);
	CHECK(pthread_join(thread, NULL) == 0);
	puts("ok");
}
