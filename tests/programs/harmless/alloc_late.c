// Allocates and locks after the last destructor, in a stream that exit flushes, and in the last
// round of a thread's destructors.
// allocates: 70001 x 4, 70002 x 1
#include "harmless.h"

#include <limits.h>

static pthread_key_t key;

static void destroy_again(void *value)
{
	leave_mark(70001);
	pthread_setspecific(key, value);
}

static void *set_key(void *unused)
{
	(void)unused;
	wait_once();
	pthread_setspecific(key, &key);
	return NULL;
}

__attribute__((destructor)) static void destroy(void)
{
	leave_mark(70002);
}

static ssize_t write_late(void *cookie, const char *text, size_t size)
{
	(void)cookie;
	leave_mark(70003);
	return write(STDOUT_FILENO, text, size);
}

int main(void)
{
	FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = write_late });
	pthread_t thread;

	CHECK(pthread_key_create(&key, destroy_again) == 0);
	CHECK(pthread_create(&thread, NULL, set_key, NULL) == 0);
	CHECK(pthread_join(thread, NULL) == 0);
	CHECK(stream && fputs("ok\n", stream) >= 0);
}
