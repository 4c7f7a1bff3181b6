// Cancels threads that are in blocking calls. A pending request must not act in a call that is no
// cancellation point, even if the call before it has been recorded.
#include "harmless.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

enum {
	WAYS = 7
};

static int ends[2];
static atomic_int cleaned, passed;

static void count_cleanup(void *unused)
{
	(void)unused;
	cleaned++;
}

static void *block(void *way)
{
	char byte;

	pthread_cleanup_push(count_cleanup, NULL);
	switch ((intptr_t)way) {
	case 0:
		CHECK(read(ends[0], &byte, 1) == 2);
		break;
	case 1:
		(void)recvmsg(
			ends[0],
			&(struct msghdr){ .msg_iov = &(struct iovec){ &byte, 1 }, .msg_iovlen = 1 },
			0);
		break;
	case 2:
		poll(NULL, 0, -1);
		break;
	case 3:
		epoll_wait(epoll_create1(0), &(struct epoll_event){ 0 }, 1, -1);
		break;
	case 4:
		sleep(1000);
		break;
	case 5:
		pause();
		break;
	default:
		CHECK(system("exec sleep 50") == -2);
	}
	pthread_cleanup_pop(false);
	return NULL;
}

static void *pass_other_calls(void *unused)
{
	int pair[2];

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	pthread_cancel(pthread_self());
	usleep(2000);
	pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0 && dup2(eventfd(0, 0), pair[1]) >= 0);
	CHECK(shutdown(pair[0], SHUT_WR) == 0 && kill(getpid(), SIGURG) == 0);
	for (int i = 0; i < 20000; i++)
		syncfs(-1);
	passed++;
	CHECK(write(ends[1], "", 0) == 1);
	return unused;
}

int main(void)
{
	pthread_t thread;
	void *result;

	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	for (intptr_t round = 0; round < 2 * WAYS; round++) {
		CHECK(pthread_create(&thread, NULL, block, (void *)(round / 2)) == 0);
		usleep(round % 2 * 5000);
		CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
		CHECK(result == PTHREAD_CANCELED && cleaned == round + 1);
	}
	CHECK(pthread_create(&thread, NULL, pass_other_calls, NULL) == 0);
	CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED && passed);
	puts("ok");
}
