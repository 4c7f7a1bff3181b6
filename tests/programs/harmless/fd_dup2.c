// Uses dup2 to put files of its own on fixed descriptors, from 3 upwards and from 1023 down.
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

	for (int i = 0; i < FILES; i++) {
		int fd = memfd_create("data", 0);

		files[i] = i % 2 ? 1023 - i / 2 : 3 + i / 2;
		CHECK(fd >= 0 && dup2(fd, files[i]) == files[i]);
		if (fd != files[i])
			close(fd);
	}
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
