// Makes exec fail again and again, while four threads are busy.
// Each call must return its error, and the threads must carry on.
// allocates: 70001 x 1
#include "harmless.h"

int main(void)
{
	char *arguments[] = { "name", NULL };

	start_busy_threads();
	for (int i = 0; i < 3; i++) {
		CHECK(execv("/nonexistent", arguments) == -1 && errno == ENOENT);
		CHECK(execlp("./nonexistent", "name", NULL) == -1 && errno == ENOENT);
		CHECK(execve("/", arguments, environ) == -1 && errno == EACCES);
		CHECK(fexecve(999, arguments, environ) == -1 && errno == EBADF);
		CHECK(syscall(SYS_execve, NULL, arguments, environ) == -1 && errno == EFAULT);
		await_busy_rounds(20);
	}
	stop_busy_threads();
	leave_mark(70001);
	puts("ok");
}
