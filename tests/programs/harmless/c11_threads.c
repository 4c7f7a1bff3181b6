// Uses only <threads.h>, which reaches glibc's thread code without the pthread symbols.
// The counter, the once flag and the threads' results must all be right.
// allocates: 70001 x 4
#include "harmless.h"

#include <threads.h>

enum {
	THREADS = 4,
	ROUNDS = 500
};

static once_flag once = ONCE_FLAG_INIT;
static mtx_t lock;
static cnd_t changed;
static tss_t scratch;
static int counter, setups;

static void set_up(void)
{
	setups++;
	CHECK(mtx_init(&lock, mtx_plain) == thrd_success && cnd_init(&changed) == thrd_success);
	CHECK(tss_create(&scratch, free) == thrd_success);
}

static int work(void *unused)
{
	(void)unused;
	call_once(&once, set_up);
	CHECK(tss_set(scratch, malloc(70001)) == thrd_success);
	for (int i = 0; i < ROUNDS; i++) {
		mtx_lock(&lock);
		counter++;
		cnd_signal(&changed);
		mtx_unlock(&lock);
	}
	thrd_exit(42);
}

int main(void)
{
	thrd_t threads[THREADS];
	int result;

	for (int i = 0; i < THREADS; i++)
		CHECK(thrd_create(&threads[i], work, NULL) == thrd_success);
	call_once(&once, set_up);
	mtx_lock(&lock);
	while (counter < THREADS * ROUNDS)
		CHECK(cnd_wait(&changed, &lock) == thrd_success);
	mtx_unlock(&lock);
	for (int i = 0; i < THREADS; i++)
		CHECK(thrd_join(threads[i], &result) == thrd_success && result == 42);
	CHECK(setups == 1);
	puts("ok");
}
