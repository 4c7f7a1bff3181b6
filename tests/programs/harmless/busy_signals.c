// Is busy while it profiles itself, handles or waits for every signal, sleeps and sets its user id.
// It must get its own signals and no others, and no system call may be interrupted.
#include "harmless.h"

#include <poll.h>
#include <sys/signalfd.h>

#include "burn.h"

static atomic_int received[NSIG];

static void count(int number)
{
	received[number]++;
}

static void profile_itself(void)
{
	struct itimerval often = { { 0, 2000 }, { 0, 2000 } };
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMAX };
	timer_t timer;

	for (int number = 1; number < NSIG; number++) {
		if (number != SIGSEGV && number != SIGBUS)
			signal(number, count);
	}
	CHECK(setitimer(ITIMER_PROF, &often, NULL) == 0);
	CHECK(timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0);
	CHECK(timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 9000000 }, NULL) ==
	      0);
	while (received[SIGPROF] < 10 || !received[SIGRTMAX])
		BURN(5)
	CHECK(setitimer(ITIMER_PROF, &(struct itimerval){ 0 }, NULL) == 0);
	for (int number = 1; number < NSIG; number++)
		CHECK(number == SIGPROF || received[number] == (number == SIGRTMAX));
}

static void *wait_for_any(void *unused)
{
	static const struct timespec moment = { .tv_nsec = 1000 };
	struct signalfd_siginfo info;
	sigset_t all, pending;

	sigfillset(&all);
	CHECK(pthread_sigmask(SIG_BLOCK, &all, NULL) == 0);

	int signals = signalfd(-1, &all, SFD_NONBLOCK);

	for (long until = burnt_us() + 100000; burnt_us() < until;) {
		BURN(1)
		CHECK(sigpending(&pending) == 0 && sigisemptyset(&pending));
		CHECK(read(signals, &info, sizeof info) < 0 && errno == EAGAIN);
		CHECK(sigtimedwait(&all, NULL, &moment) < 0 && errno == EAGAIN);
		CHECK(nanosleep(&moment, NULL) == 0 && ppoll(NULL, 0, &moment, NULL) == 0);
		// glibc signals every other thread for this, and waits for them.
		CHECK(setuid(getuid()) == 0 || errno == EPERM);
	}
	close(signals);
	return unused;
}

static void *stay_busy(void *unused)
{
	while (!busy_must_stop)
		BURN(1)
	return unused;
}

int main(void)
{
	pthread_t thread;

	profile_itself();
	CHECK(pthread_create(&thread, NULL, stay_busy, NULL) == 0);
	wait_for_any(NULL);
	busy_must_stop = true;
	CHECK(pthread_join(thread, NULL) == 0);
	puts("ok");
}
