// Reads back the handlers that it installs, and sends signals to a thread that is busy locking.
// Each must arrive once, in order, with its value and mask, and leave no signal blocked.
#include "harmless.h"

static atomic_int received;
static atomic_bool stop;

static void plain(int number)
{
	(void)number;
}

static void with_value(int number, siginfo_t *info, void *context)
{
	sigset_t mask;

	(void)context;
	pthread_sigmask(SIG_SETMASK, NULL, &mask);
	CHECK(info->si_code == SI_QUEUE && info->si_value.sival_int == received);
	CHECK(sigismember(&mask, SIGUSR2) && sigismember(&mask, number) == (number != SIGUSR1));
	received++;
}

static void install(int number, int flags)
{
	struct sigaction action = { .sa_sigaction = with_value, .sa_flags = SA_SIGINFO | flags };

	sigaddset(&action.sa_mask, SIGUSR2);
	CHECK(sigaction(number, &action, NULL) == 0);
}

static void read_back(void)
{
	struct sigaction action, old;

	CHECK(signal(SIGUSR1, plain) == SIG_DFL && signal(SIGUSR1, plain) == plain);
	CHECK(sigaction(SIGUSR1, NULL, &action) == 0 && action.sa_handler == plain);
	CHECK((action.sa_flags & (SA_SIGINFO | SA_RESTART)) == SA_RESTART);
	install(SIGUSR1, 0);
	CHECK(sigaction(SIGUSR1, &action, &old) == 0 && old.sa_sigaction == with_value);
	CHECK(old.sa_flags & SA_SIGINFO && sysv_signal(SIGUSR1, SIG_IGN) == plain);
	CHECK(signal(SIGKILL, plain) == SIG_ERR && signal(1000, plain) == SIG_ERR);
	CHECK(signal(SIGUSR1, SIG_ERR) == SIG_ERR && errno == EINVAL);
}

static void *keep_locking(void *unused)
{
	(void)unused;
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	sigset_t mask;

	while (!stop) {
		pthread_mutex_lock(&lock);
		pthread_mutex_unlock(&lock);
	}
	pthread_sigmask(SIG_SETMASK, NULL, &mask);
	CHECK(!sigismember(&mask, SIGUSR1) && !sigismember(&mask, SIGRTMIN));
	return NULL;
}

static void send(pthread_t thread, int number, int count)
{
	int first = received;

	for (int i = 0; i < count; i++)
		CHECK(pthread_sigqueue(thread, number, (union sigval){ first + i }) == 0);
	while (received < first + count)
		usleep(50);
}

int main(void)
{
	pthread_t thread;

	read_back();
	install(SIGRTMIN, 0);
	CHECK(pthread_create(&thread, NULL, keep_locking, NULL) == 0);
	for (int i = 0; i < 30; i++) {
		install(SIGUSR1, SA_RESETHAND | SA_NODEFER);
		send(thread, SIGUSR1, 1);
		CHECK(signal(SIGUSR1, SIG_DFL) == SIG_DFL);
		send(thread, SIGRTMIN, 5);
	}
	stop = true;
	CHECK(pthread_join(thread, NULL) == 0 && received == 180);
	puts("ok");
}
