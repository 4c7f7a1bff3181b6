#include "runtime/start/start.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/blocking/wakers.h"
#include "runtime/core/module-table.h"
#include "runtime/cpu/cpu-timer.h"
#include "runtime/start/init.h"
#include "runtime/start/ptracer.h"

/* Forked children need this copy, because a program may overwrite its environment with a title. */
static struct handover_collector collector;

/* A forked child's new arena, which the collector already has, while it waits to be installed. */
static struct arena *postponed;
static pid_t postponed_pid;

/*
 * Moves @arena to the address of the inherited one. If a signal handler has forked, the wrapper
 * that it interrupted still has pointers to that address.
 */
static void install_arena(struct arena *arena)
{
	if (mremap(arena, sizeof *arena, sizeof *arena, MREMAP_MAYMOVE | MREMAP_FIXED,
		   weft_runtime.arena) != MAP_FAILED)
		process_begin_image();
}

/*
 * A signal handler has forked while the thread was writing a record. The child will finish that
 * record, which belongs in neither arena. So scratch memory replaces the inherited arena, and the
 * next guard_enter() installs @arena.
 */
static void postpone(struct arena *arena)
{
	if (mmap(weft_runtime.arena, sizeof *arena, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) == MAP_FAILED ||
	    !arena)
		return;
	postponed = arena;
	postponed_pid = weft_runtime.identity.pid;
	CMM_STORE_SHARED(weft_process.state, PROCESS_NEW);
}

/* @announced means that the parent has called runtime_before_fork(). */
static void attach_child(bool announced)
{
	struct arena *inherited = weft_runtime.arena;
	int32_t parent = weft_runtime.identity.pid;
	struct arena *arena = NULL;
	int cancel_state;

	module_table_after_fork();
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	errno = EPERM;
	if (!weft_runtime.sandboxed)
		arena = handover_new_arena(&collector);
	if (!arena)
		weft_launch_note(LAUNCH_UNTRACED_FORK, process_now(), thread_id(), parent, NULL,
				 errno);
	if (announced)
		uatomic_dec(&inherited->forks_pending);
	if (announced && weft_thread.guard_cfa)
		postpone(arena);
	else if (arena)
		install_arena(arena);
	pthread_setcancelstate(cancel_state, NULL);
}

/* The guard calls this after a fork that ran no handlers, and after postpone(). */
static void attach_unannounced_child(void)
{
	struct arena *arena = uatomic_xchg(&postponed, NULL);

	if (arena && postponed_pid == getpid()) {
		memset(weft_process.stack_index, 0, sizeof weft_process.stack_index);
		install_arena(arena);
	} else {
		attach_child(false);
	}
}

void runtime_before_fork(void)
{
	if (weft_runtime.attach_child)
		uatomic_inc(&weft_runtime.arena->forks_pending);
}

void runtime_start_child(void)
{
	int saved_errno = errno;

	/*
	 * A signal handler may have attached the child already. The parent's arena is then
	 * unmapped, so its count of pending forks stays as it is.
	 */
	if (weft_runtime.attach_child &&
	    uatomic_cmpxchg(&weft_process.state, PROCESS_NEW, PROCESS_UNTRACED) == PROCESS_NEW) {
		attach_child(true);
		cpu_timer_register_thread();
	}
	errno = saved_errno;
}

/* This makes only system calls that the dynamic linker has just made, so no filter can kill it. */
static bool has_more_filters_than(unsigned long filters)
{
	char status[8192];
	int file = open("/proc/self/status", O_RDONLY | O_CLOEXEC);

	if (file < 0)
		return false;

	ssize_t size = read(file, status, sizeof status - 1);

	close(file);
	status[size > 0 ? size : 0] = '\0';
	return handover_count_filters(status) > filters;
}

bool runtime_start(const struct start_settings *settings)
{
	int saved_errno = errno;

	weft_process.state = PROCESS_UNTRACED;
	weft_runtime.settings = settings->recording;
	collector = settings->collector;

	bool started = !has_more_filters_than(settings->seccomp_filters) &&
		       runtime_init(settings->argc, settings->argv, settings->clock) &&
		       (weft_runtime.arena = handover_new_arena(&collector));

	if (started) {
		if (settings->recording.waits != WAITS_OFF)
			wakers_join(settings->waker_table, collector.name, HANDOVER_NAME_LENGTH);
		process_begin_image();
		weft_runtime.attach_child = attach_unannounced_child;
		pthread_atfork(runtime_before_fork, NULL, runtime_start_child);
		cpu_timer_register_thread();
	}
	errno = saved_errno;
	return started;
}

static bool read_environment(char **environment, struct start_settings *settings)
{
	static const char prefix[] = HANDOVER_VARIABLE "=";

	while (*environment && strncmp(*environment, prefix, sizeof prefix - 1) != 0)
		environment++;
	if (!*environment)
		return false;

	char *text = *environment + sizeof prefix - 1;

	if (strlen(text) < HANDOVER_NAME_LENGTH + HANDOVER_SECRET_LENGTH + 2)
		return false;
	memcpy(settings->collector.name, text, HANDOVER_NAME_LENGTH);
	text += HANDOVER_NAME_LENGTH + 1;
	memcpy(settings->collector.secret, text, HANDOVER_SECRET_LENGTH);
	text += HANDOVER_SECRET_LENGTH + 1;
	settings->collector.owner = strtoul(text, &text, 10);
	if (*text++ != ':')
		return false;
	settings->clock = strtoul(text, &text, 10);
	if (*text++ != ':')
		return false;
	settings->seccomp_filters = strtoul(text, &text, 10);
	if (*text++ != ':')
		return false;
	settings->waker_table = strtol(text, &text, 10);
#define SETTING_READ(name) settings->recording.name = *text ? strtoull(text + 1, &text, 10) : 0;
	SETTINGS(SETTING_READ)
#undef SETTING_READ
	ptracer_init(*environment);
	return true;
}

__attribute__((weak, visibility("default"))) void __tsan_init(void);

/* The library is linked with -z initfirst, so this runs even before libc has set `environ`. */
void runtime_start_from_environment(int argc, char **argv, char **environment)
{
	int saved_errno = errno;

	weft_process.state = PROCESS_UNTRACED;
	/* Until it has started, clang's ThreadSanitizer crashes in any call that it intercepts. */
	if (__tsan_init)
		__tsan_init();

	struct start_settings settings = { .argc = argc, .argv = argv };

	if (read_environment(environment, &settings))
		runtime_start(&settings);
	errno = saved_errno;
}
