// A fast timer interrupts allocation, locking and function calls, in short-lived threads too.
// The handler only calls a function that counts; the work must finish with the right total.
#include "harmless.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int ticks;
static long total;
static sigset_t alarm_only;

static void count_tick(void)
{
	ticks++;
}

static void on_alarm(int signo)
{
	(void)signo;
	count_tick();
}

static void add_one(void)
{
	pthread_mutex_lock(&lock);
	total++;
	pthread_mutex_unlock(&lock);
}

static void *work(void *unused)
{
	(void)unused;
	pthread_sigmask(SIG_UNBLOCK, &alarm_only, NULL);
	for (int i = 0; i < 200; i++) {
		free(malloc(2000 + i));
		add_one();
	}
	return NULL;
}

int main(void)
{
	struct sigaction action = { .sa_handler = on_alarm, .sa_flags = SA_RESTART };
	struct itimerval timer = { { 0, 100 }, { 0, 100 } };
	long rounds;

	sigemptyset(&alarm_only);
	sigaddset(&alarm_only, SIGALRM);
	CHECK(pthread_sigmask(SIG_BLOCK, &alarm_only, NULL) == 0);
	CHECK(sigaction(SIGALRM, &action, NULL) == 0);
	CHECK(setitimer(ITIMER_REAL, &timer, NULL) == 0);
	for (rounds = 0; rounds < 100 || ticks < 100; rounds++) {
		pthread_t thread;

		CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
		CHECK(pthread_join(thread, NULL) == 0);
	}
	CHECK(total == rounds * 200);
	puts("ok");
}
