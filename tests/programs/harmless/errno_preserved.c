// Sets errno before function calls, allocations and mutex operations, in two threads.
// None of those calls fails, so errno must keep its value; it must also be 0 on entry to main.
#include "harmless.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

#define KEEPS_ERRNO(call)                                                \
	do {                                                             \
		errno = EDOM;                                            \
		call;                                                    \
		if (errno != EDOM)                                       \
			errx(1, "%s changed errno to %d", #call, errno); \
	} while (0)

static void do_nothing(void)
{
}

static void *exercise(void *unused)
{
	(void)unused;
	for (int i = 0; i < 2000; i++) {
		void *p;

		KEEPS_ERRNO(p = malloc(100));
		KEEPS_ERRNO(p = realloc(p, 200));
		KEEPS_ERRNO(free(p));
		KEEPS_ERRNO(pthread_mutex_lock(&lock));
		KEEPS_ERRNO(pthread_mutex_unlock(&lock));
		KEEPS_ERRNO(do_nothing());
	}
	return NULL;
}

int main(void)
{
	int at_startup = errno;
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, exercise, NULL) == 0);
	exercise(NULL);
	CHECK(pthread_join(thread, NULL) == 0);
	if (at_startup != 0)
		errx(1, "errno was %d on entry to main", at_startup);
	puts("ok");
}
