// A storm of signals interrupts blocking calls and their recording. The handler writes to a pipe,
// as event loops' handlers do, and later also jumps out. No byte may be lost, and no call that
// restarts may fail.
#include "harmless.h"

#include <setjmp.h>
#include <sys/socket.h>

static int wakeups[2];
static int data[2];
static sigjmp_buf escape;
static volatile sig_atomic_t written, jumps, may_jump;

static void on_timer(int number)
{
	int saved_errno = errno;

	(void)number;
	written += write(wakeups[1], "", 1) == 1;
	errno = saved_errno;
	if (may_jump) {
		may_jump = false;
		jumps++;
		siglongjmp(escape, 1);
	}
}

static void *echo(void *unused)
{
	char byte;

	while (read(data[1], &byte, 1) == 1)
		CHECK(write(data[1], &byte, 1) == 1);
	return unused;
}

int main(void)
{
	static char bytes[1 << 16];
	pthread_t thread;
	sigset_t alarm;

	CHECK(pipe2(wakeups, O_NONBLOCK) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, data) == 0);
	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	pthread_sigmask(SIG_BLOCK, &alarm, NULL);
	CHECK(pthread_create(&thread, NULL, echo, NULL) == 0);
	pthread_sigmask(SIG_UNBLOCK, &alarm, NULL);
	handle(SIGALRM, on_timer, 0);
	set_timer(100);

	for (char byte = 0; written < 1000; byte++) {
		errno = EDOM;
		CHECK(write(data[0], &byte, 1) == 1 && read(data[0], bytes, 2) == 1);
		CHECK(bytes[0] == byte && errno == EDOM);
	}
	sigsetjmp(escape, true);
	while (jumps < 300) {
		may_jump = true;
		CHECK(jumps % 2 ? read(data[0], bytes, 1) == 2 : write(data[0], "", 0) == 0);
	}
	may_jump = false;
	set_timer(0);
	CHECK(read(wakeups[0], bytes, sizeof bytes) == written);
	puts("ok");
}
