/*
 * Loops until the file "stop" exists, and then exits with 7. In each round hog_lock() keeps a
 * thread waiting, churn() allocates and crunch() uses the CPU. The file "idle" ends all that, and
 * the file "deadlock" starts a deadlock. Any argument is a name for the threads of that deadlock.
 */
#include <sys/prctl.h>

#include "burn.h"
#include "script.h"

static pthread_mutex_t hot_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t pair[2] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };
static pthread_barrier_t both_hold;
static const char *thread_name = "deadlocked";

static NOINLINE void hog_lock(void)
{
	pthread_mutex_lock(&hot_lock); /* hogs */

	pthread_t waiter = keep_waiting(&hot_lock, 20);

	pthread_mutex_unlock(&hot_lock);
	join(waiter);
}

static NOINLINE void churn(void)
{
	for (int i = 0; i < 100; i++) {
		void *volatile block = malloc(64 << 10); /* churns */

		free(block);
	}
}

static NOINLINE void crunch(void)
{
	BURN(10);
}

static void *take_both(void *first)
{
	prctl(PR_SET_NAME, thread_name);
	pthread_mutex_lock(first);
	pthread_barrier_wait(&both_hold);
	pthread_mutex_lock(&pair[first == &pair[0]]); /* deadlocks */
	abort();
}

static int exists(const char *name)
{
	return access(name, F_OK) == 0;
}

int main(int argc, char **argv)
{
	thread_name = argc > 1 ? argv[1] : thread_name;
	pthread_barrier_init(&both_hold, NULL, 2);
	/* This is never flushed, because on a terminal it need not be. */
	puts("printed on stdout");
	fputs("printed on stderr\n", stderr);
	touch("ready");
	while (!exists("stop")) {
		if (unlink("deadlock") == 0) {
			start(take_both, &pair[0]);
			start(take_both, &pair[1]);
		}
		if (exists("idle")) {
			usleep(10000);
			continue;
		}
		hog_lock();
		churn();
		crunch();
	}
	return 7;
}
