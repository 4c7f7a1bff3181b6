// Usage: host STEP...
//
// open=PATH, deep=PATH and apart=PATH load a plugin, plainly, with RTLD_DEEPBIND or in a new
// namespace, and run its control_loop(). The last needs -DNAMESPACES. close unloads it, thread
// starts a thread, fork goes on in a child, pause waits for a signal, and kill ends the process.
// unload-early unloads what early.c has loaded.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *run(void *plugin)
{
	void (*control_loop)(void) = plugin ? dlsym(plugin, "control_loop") : NULL;

	if (!control_loop) {
		fprintf(stderr, "%s\n", dlerror());
		exit(1);
	}
	control_loop();
	return plugin;
}

static void *rest(void *unused)
{
	pause();
	return unused;
}

int main(int argc, char **argv)
{
	void *plugin = NULL;
	pthread_t thread;

	for (char **step = argv + 1; step < argv + argc; step++) {
		if (strncmp(*step, "open=", 5) == 0) {
			plugin = run(dlopen(*step + 5, RTLD_LAZY));
		} else if (strncmp(*step, "deep=", 5) == 0) {
			plugin = run(dlopen(*step + 5, RTLD_LAZY | RTLD_DEEPBIND));
#ifdef NAMESPACES
		} else if (strncmp(*step, "apart=", 6) == 0) {
			plugin = run(dlmopen(LM_ID_NEWLM, *step + 6, RTLD_LAZY));
#endif
		} else if (strcmp(*step, "close") == 0 && plugin) {
			dlclose(plugin);
		} else if (strcmp(*step, "unload-early") == 0) {
			dlclose(*(void **)dlsym(RTLD_DEFAULT, "early_plugin"));
		} else if (strcmp(*step, "thread") == 0) {
			pthread_create(&thread, NULL, rest, NULL);
		} else if (strcmp(*step, "fork") == 0) {
			if (fork() != 0)
				return wait(NULL) < 0;
			printf("%d\n", getpid());
		} else if (strcmp(*step, "pause") == 0) {
			pause();
		} else if (strcmp(*step, "kill") == 0) {
			raise(SIGKILL);
		} else {
			return 2;
		}
	}
	return 0;
}
