// While it holds a file lock, passes fcntl() a request that cannot be read.
#include "harmless.h"

int main(void)
{
	int file = memfd_create("lock", 0);
	void *unreadable = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(lockf(file, F_LOCK, 0) == 0);
	CHECK(fcntl(file, F_SETLK, unreadable) == -1 && errno == EFAULT);
	CHECK(fcntl(file, F_OFD_SETLKW, unreadable) == -1 && errno == EFAULT);
	puts("ok");
}
