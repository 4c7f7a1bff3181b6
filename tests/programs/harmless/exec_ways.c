// Replaces itself through every exec function in turn, while four threads are busy.
// Arguments and environment must arrive unchanged.
// allocates: 70001 x 11
#include "harmless.h"

int main(int argc, char **argv)
{
	int method = argc > 1 ? atoi(argv[1]) : 0;
	char *self = argv[0];
	char next[16];
	char *arguments[] = { self, next, "two words", NULL };

	CHECK(argc == 1 || (argc == 3 && strcmp(argv[2], "two words") == 0));
	CHECK(argc == 1 || getenv("PASSED_ON"));
	CHECK(setenv("PASSED_ON", "", 1) == 0);
	snprintf(next, sizeof next, "%d", method + 1);
	leave_mark(70001);
	start_busy_threads();
	if (method == 0)
		execv(self, arguments);
	else if (method == 1)
		execve(self, arguments, environ);
	else if (method == 2)
		execvp(self, arguments);
	else if (method == 3)
		execvpe(self, arguments, environ);
	else if (method == 4)
		execl(self, self, next, "two words", NULL);
	else if (method == 5)
		execlp(self, self, next, "two words", NULL);
	else if (method == 6)
		execle(self, self, next, "two words", NULL, environ);
	else if (method == 7)
		execveat(AT_FDCWD, self, arguments, environ, 0);
	else if (method == 8)
		syscall(SYS_execve, self, arguments, environ);
	else if (method == 9)
		fexecve(open(self, O_RDONLY | O_CLOEXEC), arguments, environ);
	else
		return puts("ok") < 0;
	err(1, "method %d", method);
}
