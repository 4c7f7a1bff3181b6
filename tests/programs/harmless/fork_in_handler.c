// Forks in a signal handler that interrupts locking. Both processes return from the handler, so
// the child finishes whatever was interrupted, and must then exit normally.
// allocates: 70001 x 20
#include "harmless.h"

static volatile sig_atomic_t child, round_number;

static void on_alarm(int number)
{
	(void)number;
	set_timer(0);
	if (child < 0)
		child = round_number % 4 == 3 ? _Fork() : fork();
}

int main(void)
{
	handle(SIGALRM, on_alarm, 0);
	for (round_number = 0; round_number < 40; round_number++) {
		child = -1;
		set_timer(200);
		while (child < 0)
			wait_once();
		if (child == 0) {
			if (round_number % 4)
				leave_mark(70001);
			exit(7);
		}
		expect_exit(child, 7);
	}
	puts("ok");
}
