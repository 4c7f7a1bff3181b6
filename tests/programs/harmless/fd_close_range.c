// Closes every descriptor above 2 with close_range, then opens files of its own.
// Those files must stay open and empty however much the program then allocates and locks.
// allocates: 70001 x 1
#include "harmless.h"

enum {
	FILES = 64
};

static void work(void)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&lock);
	free(malloc(100));
	pthread_mutex_unlock(&lock);
}

int main(void)
{
	int files[FILES];

	CHECK(close_range(3, ~0U, 0) == 0);
	for (int i = 0; i < FILES; i++)
		CHECK((files[i] = memfd_create("data", 0)) >= 0);
	for (int i = 0; i < 40000; i++)
		work();
	usleep(50000);
	for (int i = 0; i < FILES; i++) {
		struct stat info;

		CHECK(fstat(files[i], &info) == 0 && S_ISREG(info.st_mode));
		if (info.st_size != 0)
			errx(1, "%ld stray bytes in descriptor %d", (long)info.st_size, files[i]);
		CHECK(close(files[i]) == 0);
	}
	free(malloc(70001));
	puts("ok");
}
