// Starts children with vfork, posix_spawn, system and popen.
// Exit statuses and output must arrive unchanged, and the parent must carry on unharmed.
// allocates: 70001 x 1
#include "harmless.h"

#include <spawn.h>

static int exit_code(pid_t pid)
{
	int status;

	CHECK(pid > 0 && waitpid(pid, &status, 0) == pid && WIFEXITED(status));
	return WEXITSTATUS(status);
}

static pid_t vfork_exec(char **argv)
{
	pid_t pid = vfork();

	if (pid == 0) {
		execv(argv[0], argv);
		_exit(127);
	}
	return pid;
}

int main(void)
{
	char *shell[] = { "/bin/sh", "-c", "exit 7", NULL };
	char *missing[] = { "/nonexistent", NULL };
	char line[64];
	pid_t pid;

	CHECK(exit_code(vfork_exec(shell)) == 7);
	CHECK(exit_code(vfork_exec(missing)) == 127);
	CHECK(posix_spawn(&pid, shell[0], NULL, NULL, shell, environ) == 0);
	CHECK(exit_code(pid) == 7);
	CHECK(system("exit 9") == 9 << 8);

	FILE *output = popen("echo hello 2>&1", "r");
	CHECK(output && fgets(line, sizeof line, output) && strcmp(line, "hello\n") == 0);
	CHECK(pclose(output) == 0);
	free(malloc(70001));
	puts("ok");
}
