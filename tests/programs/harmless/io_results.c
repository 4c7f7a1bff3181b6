// Checks that blocking calls, long and short, give the results and the errno that they should, even
// for pointers that are not valid. The first call comes before any library has started.
#include "harmless.h"

#include <dirent.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

// The call succeeds, and leaves errno alone.
#define KEEPS_ERRNO(condition) (errno = EDOM, CHECK((condition) && errno == EDOM))
#define FAILS(call, error) CHECK((call) == -1 && errno == (error))

static void *volatile unmapped = (void *)8;
static void *volatile nothing;
static int early_result = -1;

static void call_early(void)
{
	early_result = poll(NULL, 0, 1) + (int)write(STDOUT_FILENO, "", 0);
}

__attribute__((section(".preinit_array"), used)) static void (*early)(void) = call_early;

static int lowest_free(void)
{
	int descriptor = dup(0);

	close(descriptor);
	return descriptor;
}

// A thread's short calls are sampled, so each of these is recorded sooner or later.
static void fail_in_every_way(int socket, int epoll)
{
	char byte;

	FAILS(read(-1, &byte, 1), EBADF);
	FAILS(write(1 << 30, &byte, 1), EBADF);
	FAILS(recv(socket, &byte, 1, MSG_DONTWAIT), EAGAIN);
	FAILS(open(unmapped, O_RDONLY), EFAULT);
	FAILS(open("/no/such/file", O_RDONLY), ENOENT);
	FAILS(connect(socket, unmapped, 16), EFAULT);
	FAILS(poll(unmapped, 1, 0), EFAULT);
	FAILS(epoll_ctl(epoll, EPOLL_CTL_ADD, socket, unmapped), EFAULT);
	FAILS(socketpair(AF_UNIX, SOCK_STREAM, 0, unmapped), EFAULT);
	FAILS(waitid(P_ALL, 0, NULL, WEXITED), ECHILD);
	FAILS(closedir(nothing), EINVAL);
}

// The limit goes far beyond the set, which ends where the mapping does.
static void select_at_end_of_memory(int writable)
{
	size_t page = sysconf(_SC_PAGESIZE);
	char *memory =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	fd_set *set = (fd_set *)(memory + page - 1024);

	CHECK(munmap(memory + page, page) == 0);
	for (int i = 0; i < 10000; i++) {
		FD_SET(writable, set);
		KEEPS_ERRNO(select(1 << 20, NULL, set, NULL, NULL) == 1);
	}
}

int main(void)
{
	int epoll = epoll_create1(0);
	int ends[2];
	char text[8];
	struct stat status;

	CHECK(early_result == 0);
	KEEPS_ERRNO(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);

	int lowest = lowest_free();

	for (int i = 0; i < 5000; i++) {
		fail_in_every_way(ends[0], epoll);
		KEEPS_ERRNO(write(ends[1], "ab", 2) == 2 && read(ends[0], text, sizeof text) == 2);
	}
	select_at_end_of_memory(ends[1]);
	KEEPS_ERRNO(poll(&(struct pollfd){ .fd = ends[0], .events = POLLIN }, 1, 3) == 0);
	KEEPS_ERRNO(usleep(2000) == 0);
	KEEPS_ERRNO(close(eventfd(0, 0)) == 0);
	KEEPS_ERRNO(fclose(fmemopen(text, sizeof text, "r")) == 0);
	CHECK(system(NULL) != 0);
	CHECK(lowest_free() == lowest);

	umask(0);
	CHECK(fstat(open("/tmp", O_TMPFILE | O_WRONLY, 0641), &status) != 0 ||
	      (status.st_mode & 0777) == 0641);
	puts("ok");
}
