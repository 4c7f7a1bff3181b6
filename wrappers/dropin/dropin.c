/* Starts the drop-in, and ends each process image without leaving an event half-written. */
#include "wrappers/dropin/dropin.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "probes/emit.h"
#include "runtime/calls/tiny-calls.h"
#include "runtime/core/guard.h"
#include "runtime/start/init.h"
#include "runtime/threads/life.h"

/* This is longer than guard_wait_for_all() and drain_thread_lock_and_flush() can take together. */
#define STOP_LIMIT_NS (3 * NS_PER_S)
#define STOP_STEP_NS NS_PER_MS

/*
 * The stack space that liblttng-ust needs to filter and write an event. Do not round it up. LTTng
 * 2.16's thread-local data leaves so little of the smallest stack that reading further would kill a
 * thread whose events fit. Every guard page is larger than this, so the read cannot skip one.
 */
#define EVENT_STACK_BYTES 2272

static bool holds_drain_lock;
static bool has_tried_exec;
static pthread_t stopping_thread;

/* It only reads, because other data may lie below a stack that has no guard page. */
__attribute__((noinline)) void dropin_check_stack(void)
{
	char room[EVENT_STACK_BYTES];
	const volatile char *deepest;

	/* The compiler must not know that the array is never filled. */
	__asm__("" : "=r"(deepest), "=m"(room) : "0"(room));
	(void)*deepest;
}

static void emit_at_once(const struct record *record, int32_t tid)
{
	const struct image_identity *identity = &weft_runtime.identity;
	struct origin origin = {
		.time = record->time,
		.image = emit_image_id(identity->pid, identity->started),
		.pid = identity->pid,
		.tid = tid,
	};

	dropin_check_stack();
	emit_wait_event(&origin, record);
	weft_thread.was_rcu_reader |= dropin_is_rcu_reader();
}

void dropin_begin_image(void)
{
	process_identify();
	process_begin_image();
	background_begin_image();
	if (emit_is_enabled())
		fatal_catch();
	if (!drain_thread_start())
		CMM_STORE_SHARED(weft_process.state, PROCESS_UNTRACED);
}

bool dropin_owns_process(void)
{
	if (!weft_process.image)
		return false;
	/* A sandbox may forbid getpid(), unless it is one that lets a vfork child try an exec. */
	return (weft_runtime.sandboxed && !has_tried_exec) || getpid() == weft_runtime.identity.pid;
}

/*
 * Lets only one thread stop the events, and makes the others wait for it. A thread that exited the
 * process while another was flushing would kill it in the middle of an event.
 */
static bool claim_stop(void)
{
	uint64_t deadline = clock_monotonic_ns() + STOP_LIMIT_NS;
	uint32_t found;

	while ((found = uatomic_cmpxchg(&weft_process.state, PROCESS_TRACED, PROCESS_EXECUTING)) !=
	       PROCESS_TRACED) {
		if (found != PROCESS_EXECUTING ||
		    CMM_LOAD_SHARED(stopping_thread) == pthread_self() ||
		    clock_monotonic_ns() > deadline)
			return false;
		process_sleep(&weft_process.state, found, STOP_STEP_NS);
	}
	CMM_STORE_SHARED(stopping_thread, pthread_self());
	return true;
}

/* Finishes the open events, since a half-written one blocks LTTng's stream, and flushes. */
static bool stop_events(enum process_state state)
{
	int saved_errno = errno;
	bool claimed = dropin_owns_process() && claim_stop();

	errno = saved_errno;
	if (!claimed)
		return false;

	int cancel_state;
	uintptr_t guard = guard_mute();

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	guard_wait_for_all();
	if (state == PROCESS_UNTRACED && emit_is_enabled())
		weft_life_before_exit();
	else if (emit_is_enabled())
		weft_life_before_exec();
	holds_drain_lock = drain_thread_lock_and_flush(state == PROCESS_UNTRACED);
	CMM_STORE_SHARED(weft_process.state, state);
	pthread_setcancelstate(cancel_state, NULL);
	guard_unmute(guard);
	errno = saved_errno;
	return true;
}

bool weft_dropin_pause(void)
{
	has_tried_exec = true;
	return stop_events(PROCESS_EXECUTING);
}

void weft_dropin_resume(void)
{
	uatomic_add(&weft_runtime.arena->lost[LOSS_DURING_EXEC],
		    uatomic_xchg(&weft_process.dropped_during_exec, 0));
	if (holds_drain_lock)
		drain_thread_unlock();
	CMM_STORE_SHARED(stopping_thread, 0);
	CMM_STORE_SHARED(weft_process.state, PROCESS_TRACED);
}

/* The state stays PROCESS_EXECUTING, so no other thread can exit before the signal arrives. */
void dropin_stop_for_fatal_signal(void)
{
	if (!dropin_owns_process() || !claim_stop())
		return;
	guard_wait_for_all();
	drain_thread_lock();
}

void weft_dropin_finish(void)
{
	stop_events(PROCESS_UNTRACED);
}

/*
 * The next program inherits the seccomp filter, and liblttng-ust would open sockets and start
 * threads in it before any code of ours could prevent that. The execs of system() and popen() pass
 * no wrapper, so the drop-in's libraries are removed from LD_PRELOAD right away. The variable is
 * copied, because the original may be read-only.
 */
void weft_dropin_stay_out_of_execs(void)
{
	static const char prefix[] = "LD_PRELOAD=";
	static char list[PATH_MAX];

	for (char **variable = environ; variable && *variable; variable++) {
		size_t size = strlen(*variable) + 1;

		if (strncmp(*variable, prefix, sizeof prefix - 1) != 0 || size > sizeof list)
			continue;
		memmove(list, *variable, size);
		for (char *name = list + sizeof prefix - 1; *name; name += strspn(name, " :")) {
			size_t length = strcspn(name, " :");

			if (memmem(name, length, "liblttng-ust-", strlen("liblttng-ust-")))
				memset(name, ' ', length);
			name += length;
		}
		*variable = list;
	}
}

bool weft_dropin_allow_cancel(uintptr_t caller)
{
	/*
	 * At exit, liblttng-ust cancels its threads without waiting for them, and that is skipped.
	 * In a child that it was never told of, those threads do not exist. And glibc would first
	 * load libgcc_s, which aborts the program after chroot() or with no descriptor to spare,
	 * and hangs a child that inherited the loader's lock.
	 */
	if (dropin_is_lttng(caller))
		return false;

	if (!CMM_LOAD_SHARED(weft_runtime.cancelling)) {
		int saved_errno = errno;

		CMM_STORE_SHARED(weft_runtime.cancelling, true);
		if (weft_process.image)
			guard_wait_for_all();
		errno = saved_errno;
	}
	return true;
}

static struct arena *create_arena(void)
{
	void *arena = mmap(NULL, sizeof(struct arena), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (arena == MAP_FAILED)
		return NULL;
	/* A forked child gets an empty arena. Huge pages would make unused parts resident. */
	madvise(arena, sizeof(struct arena), MADV_WIPEONFORK);
	madvise(arena, sizeof(struct arena), MADV_DONTDUMP);
	madvise(arena, sizeof(struct arena), MADV_NOHUGEPAGE);
	return arena;
}

/*
 * The library's other constructors are LTTng's, and have a priority (see probes/provider.h). So
 * this one runs after the providers have registered, and stop() runs before they unregister.
 *
 * Waits go to the tracepoint at once while hand-offs go through the drain. Their times have to
 * agree exactly, so both come straight from the kernel's clock.
 */
__attribute__((constructor)) static void start(int argc, char **argv)
{
	uintptr_t guard = guard_mute();

	weft_process.state = PROCESS_UNTRACED;
	weft_runtime.emit_at_once = emit_at_once;
	tiny_calls_are_recorded = emit_wants_untimed_calls;
	weft_runtime.settings = lttng_loaded_helpers();
	if (lttng_init() && fork_init() && runtime_init(argc, argv, CLOCK_SOURCE_MONOTONIC) &&
	    (weft_runtime.arena = create_arena())) {
		drain_thread_init();
		dropin_begin_image();
		at_quick_exit(weft_dropin_finish);
	}
	/* liblttng-ust's constructors leave both set, and C promises main() a zero errno. */
	while (dlerror())
		;
	guard_unmute(guard);
	errno = 0;
}

__attribute__((destructor)) static void stop(void)
{
	stop_events(PROCESS_UNTRACED);
}
