/*
 * Usage: signals [own-group]
 * Prints each signal that it receives, and ends on SIGRTMAX. Signals are taken lowest first, and
 * real-time ones are never merged, so a second copy of one cannot go unseen.
 */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	sigset_t all;
	int number;

	(void)argv;
	if (argc > 1)
		setpgid(0, 0);
	sigfillset(&all);
	sigdelset(&all, SIGALRM);
	sigprocmask(SIG_BLOCK, &all, NULL);
	alarm(100);
	setlinebuf(stdout);
	puts("ready");
	while (sigwait(&all, &number) == 0 && number != SIGRTMAX)
		printf("%d\n", number);
	return 0;
}
