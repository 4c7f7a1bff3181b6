/*
 * Lets the process end when only background threads are left. A process ends when its last thread
 * does, and the threads of weft and liblttng-ust never end.
 *
 * glibc counts the threads, whoever started them, and the one that brings the count to zero calls
 * exit(0). So this file takes the background threads out of that count. The program's last thread
 * then runs the exit handlers itself, with its own stack and signal mask, just as it would
 * untraced.
 */
#include <dlfcn.h>

#include "runtime/core/guard.h"
#include "wrappers/dropin/dropin.h"

/* The drain has one thread, and liblttng-ust one for each of at most three session daemons. */
#define BACKGROUND_THREADS_MAX 4

/* This is NULL if glibc does not export its count. */
static unsigned *thread_count;

/* Counts the threads that ended by the exit system call. glibc still has them in its count. */
static unsigned raw_exits;
static int raw_exit_status;

static pthread_t first_thread;

/* The ids of the latest background threads. In a forked child, new ones replace the parent's. */
static int32_t tids[BACKGROUND_THREADS_MAX];
static unsigned tids_added;

/* glibc exports its count for debuggers, with a description that starts with its width in bits. */
static unsigned *find_thread_count(void)
{
	const uint32_t *bits = dlsym(RTLD_DEFAULT, "_thread_db___nptl_nthreads");

	if (!bits || *bits != 8 * sizeof(unsigned))
		return NULL;
	return dlsym(RTLD_DEFAULT, "__nptl_nthreads");
}

void weft_background_thread_started(void)
{
	/* The first call comes before main(), where it cannot erase the program's dlerror(). */
	static bool has_looked;

	if (!has_looked)
		thread_count = find_thread_count();
	has_looked = true;
	/* The count must include both the new thread and this one. */
	if (thread_count && uatomic_read(thread_count) >= 2)
		uatomic_dec(thread_count);
}

void background_begin_thread(void)
{
	guard_mute();
	CMM_STORE_SHARED(tids[uatomic_add_return(&tids_added, 1) % BACKGROUND_THREADS_MAX],
			 thread_id());
}

bool background_has_thread(int32_t tid)
{
	for (size_t i = 0; i < BACKGROUND_THREADS_MAX; i++) {
		if (CMM_LOAD_SHARED(tids[i]) == tid)
			return true;
	}
	return false;
}

void background_never_return(void)
{
	for (uint32_t never = 0;;)
		process_sleep(&never, 0, 3600 * NS_PER_S);
}

void background_begin_image(void)
{
	first_thread = pthread_self();
	raw_exits = 0;
}

void weft_background_before_raw_exit(int status)
{
	/* One exit passes through the wrapper of each loaded drop-in library in turn. */
	static __thread __attribute__((tls_model("initial-exec"))) bool is_counted;

	/* A vfork child, or a thread that glibc did not start, is not in the count. */
	if (is_counted || !thread_count || !dropin_owns_process() ||
	    (!weft_runtime.sandboxed && gettid() != thread_id()))
		return;
	is_counted = true;
	if (uatomic_read(&raw_exits) + 1 == uatomic_read(thread_count)) {
		/* If a sandbox may forbid _exit() here, the drain thread ends the process. */
		if (!weft_runtime.sandboxed)
			_exit(status);
		CMM_STORE_SHARED(raw_exit_status, status);
	}
	uatomic_add_return(&raw_exits, 1);
}

void background_exit_if_alone(void)
{
	unsigned exits = uatomic_read(&raw_exits);

	/* Skip the exit handlers, which would not run in the untraced program either. */
	if (exits && exits == uatomic_read(thread_count) && thread_id_of(first_thread) == 0)
		_exit(CMM_LOAD_SHARED(raw_exit_status));
}
