// Runs each argument as a program, with pidfd_spawn() and pidfd_spawnp() in turn. Exits with 77 if
// glibc has neither.
#define _GNU_SOURCE
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
#if __GLIBC_PREREQ(2, 39)
	for (int i = 1; i < argc; i++) {
		char *words[] = { argv[i], NULL };
		int pidfd;

		if ((i % 2 ? pidfd_spawn : pidfd_spawnp)(&pidfd, argv[i], NULL, NULL, words,
							 environ))
			return 1;
		wait(NULL);
	}
	return 0;
#else
	(void)argc;
	(void)argv;
	return 77;
#endif
}
