/* Copies LD_PRELOAD to PASSED_PRELOAD, and executes its arguments. */
#include <err.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	const char *preload = getenv("LD_PRELOAD");

	if (argc < 2 || !preload || setenv("PASSED_PRELOAD", preload, 1) != 0)
		errx(2, "needs a command, and LD_PRELOAD");
	execv(argv[1], argv + 1);
	err(127, "%s", argv[1]);
}
