/*
 * Moves its environment to the heap and writes over the old one, as services do to show a title in
 * ps. Then it forks a worker, which allocates 70001 bytes.
 */
#define _GNU_SOURCE
#include <string.h>
#include <sys/wait.h>

#include "script.h"

int main(void)
{
	int status;

	for (char **variable = environ; *variable; variable++) {
		char *old = *variable;

		*variable = strdup(old);
		memset(old, 'x', strlen(old));
	}

	pid_t worker = fork();

	if (worker == 0) {
		void *volatile block = malloc(70001);

		free(block);
		return 0;
	}
	CHECK(waitpid(worker, &status, 0) == worker && status == 0);
	return 0;
}
