/*
 * Usage: contend [STEP...]
 * Takes the steps in order, or just "wait". Each wait is exactly one wait for the_lock.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "one-wait.h"

#define NOBODY 65534

static void check(int failed, const char *what)
{
	if (failed) {
		perror(what);
		exit(99);
	}
}

/* The file appears with the pid already in it. */
static void announce(const char *name)
{
	FILE *file = fopen("announcing", "w");

	check(!file, name);
	fprintf(file, "%d\n", getpid());
	check(fclose(file) != 0 || rename("announcing", name) != 0, name);
}

/* The child takes the remaining steps. */
static void fork_and_wait(void)
{
	pid_t child = fork();
	int status;

	check(child < 0, "fork");
	if (child > 0) {
		waitpid(child, &status, 0);
		exit(WIFEXITED(status) ? WEXITSTATUS(status) : 98);
	}
}

static void spawn(char *path)
{
	pid_t child;

	check(posix_spawn(&child, path, NULL, NULL, (char *[]){ path, NULL }, environ), path);
	waitpid(child, NULL, 0);
}

static void take_step(const char *step, char *value)
{
	if (strcmp(step, "wait") == 0) {
		wait_once();
	} else if (strcmp(step, "announce") == 0) {
		announce(value);
	} else if (strcmp(step, "until") == 0) {
		/* The loop is bounded, so that a test that fails leaves nothing behind. */
		for (int i = 0; i < 20000 && access(value, F_OK) != 0; i++) {
			wait_once();
			usleep(5000);
		}
	} else if (strcmp(step, "await") == 0) {
		for (int i = 0; i < 20000 && access(value, F_OK) != 0; i++)
			usleep(5000);
	} else if (strcmp(step, "fork") == 0) {
		fork_and_wait();
	} else if (strcmp(step, "exec") == 0) {
		check(execl(value, value, NULL), value);
	} else if (strcmp(step, "spawn") == 0) {
		spawn(value);
	} else if (strcmp(step, "system") == 0) {
		check(system(value), value); /* NOLINT(cert-env33-c) */
	} else if (strcmp(step, "daemon") == 0) {
		check(daemon(1, 0), step);
	} else if (strcmp(step, "chroot") == 0) {
		check(chroot(value) || chdir("/"), step);
	} else if (strcmp(step, "drop") == 0) {
		check(setgid(NOBODY) || setuid(NOBODY), step);
	} else if (strcmp(step, "exit") == 0) {
		exit((int)strtol(value, NULL, 10));
	} else {
		check(1, step);
	}
}

int main(int argc, char **argv)
{
	if (argc == 1)
		wait_once();
	for (int i = 1; i < argc; i++) {
		char *value = strchrnul(argv[i], '=');

		if (*value)
			*value++ = '\0';
		take_step(argv[i], value);
	}
	return 0;
}
