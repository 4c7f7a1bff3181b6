// Forks with forkpty, which calls glibc's fork directly, while four threads are busy.
// The child must be open to cancellation, and able to lock, allocate and exit normally.
// allocates: 70001 x 3
#include "harmless.h"

#include <pty.h>

int main(void)
{
	start_busy_threads();
	for (int i = 0; i < 3; i++) {
		int master;
		pid_t child = forkpty(&master, NULL, NULL, NULL);

		if (child < 0)
			err(77, "forkpty");
		if (child == 0) {
			int state;

			pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &state);
			CHECK(state == PTHREAD_CANCEL_ENABLE);
			leave_mark(70001);
			exit(7);
		}
		expect_exit(child, 7);
		CHECK(close(master) == 0);
	}
	stop_busy_threads();
	puts("ok");
}
