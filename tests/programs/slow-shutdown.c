/*
 * A library to preload. It delays the caller after each shutdown, as a busy machine may, so that
 * liblttng-ust has time to notice one socket before the next is shut down.
 */
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int shutdown(int descriptor, int how)
{
	int result = (int)syscall(SYS_shutdown, descriptor, how);

	if (result == 0)
		usleep(20000);
	return result;
}
