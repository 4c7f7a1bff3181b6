/*
 * liblttng-ust must hold its locks across a fork, and restart in the child.
 *
 * It takes the locks in a pthread_atfork handler that runs inside the program's own handlers,
 * because those may have to wait for threads that are emitting events. It restarts only when the
 * outermost wrapper returns, after all of those handlers. Restarting allocates, and until then they
 * may still hold the allocator's lock.
 */
#include <signal.h>

#include "probes/emit.h"
#include "runtime/core/guard.h"
#include "runtime/core/module-table.h"
#include "wrappers/dropin/dropin.h"

static __thread __attribute__((tls_model("initial-exec"))) struct {
	uint8_t depth;
	bool locked;
	bool must_restart;
	bool child_goes_untraced;
	bool parent_will_exit;
	uint8_t handlers_missed; /* Signal handlers that ran before the child could record. */
} forking;

static struct {
	void (*before)(sigset_t *);
	void (*in_parent)(sigset_t *);
	void (*in_child)(sigset_t *);
	void (*lock_readers)(void);
	void (*forget_readers)(void);
	void (*lock_descriptors)(void);
	void (*unlock_descriptors)(void);
} hooks;

/* The state to restore after the fork. It belongs to the thread that has liblttng-ust's locks. */
static struct {
	sigset_t signals;
	uintptr_t guard;
	int cancel_state;
} saved;

static uint32_t module_list_users;
static bool module_list_is_stuck;

void weft_fork_begin(void)
{
	forking.depth++;
}

void weft_fork_prepare(void)
{
	weft_fork_begin();
	/* A muted thread has the locks already, or is liblttng-ust forking for itself. */
	if (guard_is_muted() || !weft_process.image)
		return;

	int saved_errno = errno;
	sigset_t signals;
	sigset_t all;
	int cancel_state;

	/* liblttng-ust would unblock signals while still muted, leaving handlers unrecorded. */
	signal_block_all(&signals);

	uintptr_t guard = guard_mute();

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	rcu_reader_before_fork();
	hooks.before(&all);
	saved.cancel_state = cancel_state;
	saved.signals = signals;
	saved.guard = guard;
	forking.locked = true;
	/* Restarting opens sockets and starts threads, which a sandbox may forbid. */
	forking.child_goes_untraced = weft_runtime.sandboxed;
	errno = saved_errno;
}

void weft_fork_parent_will_exit(void)
{
	forking.parent_will_exit = true;
}

static void unlock(bool in_child)
{
	sigset_t signals = saved.signals;
	uintptr_t guard = saved.guard;
	int cancel_state = saved.cancel_state;
	sigset_t all;

	sigfillset(&all);
	if (in_child)
		fatal_begin_child();
	else
		rcu_reader_after_fork_in_parent();
	forking.locked = false;
	forking.must_restart = in_child && !forking.child_goes_untraced;
	if (forking.must_restart) {
		module_list_is_stuck = module_list_is_stuck || module_list_users > 0;
		/* With this held, a close() in a fork handler would pass for liblttng-ust's. */
		hooks.unlock_descriptors();
	} else {
		/* To exit, even an untraced child needs free locks and no stale RCU reader. */
		hooks.in_parent(&all);
		if (in_child) {
			hooks.lock_readers();
			hooks.forget_readers();
		}
		pthread_setcancelstate(cancel_state, NULL);
	}
	guard_unmute(guard);
	pthread_sigmask(SIG_SETMASK, &signals, NULL);
	if (!in_child && forking.parent_will_exit)
		weft_dropin_finish();
}

static void restart(void)
{
	sigset_t signals;
	sigset_t all;
	int cancel_state = saved.cancel_state;

	signal_block_all(&signals);

	uintptr_t guard = guard_mute();

	forking.must_restart = false;
	forking.parent_will_exit = false;
	sigfillset(&all);
	module_table_after_fork();
	hooks.lock_descriptors();
	hooks.in_child(&all);
	dropin_begin_image();
	for (; forking.handlers_missed; forking.handlers_missed--)
		process_count_loss(LOSS_SIGNAL_HANDLER);
	pthread_setcancelstate(cancel_state, NULL);
	/* The signals that were deferred since the fork are blocked in this mask. */
	if (!guard)
		signal_take_deferred(&signals);
	guard_unmute(guard);
	pthread_sigmask(SIG_SETMASK, &signals, NULL);
}

bool fork_child_is_starting(void)
{
	return forking.must_restart;
}

void fork_count_missed_handler(void)
{
	if (forking.handlers_missed < UINT8_MAX)
		forking.handlers_missed++;
}

void weft_fork_end(void)
{
	int saved_errno = errno;

	if (forking.locked)
		unlock(weft_process.state == PROCESS_NEW);
	if (--forking.depth == 0) {
		if (forking.must_restart)
			restart();
		forking.parent_will_exit = false;
	}
	errno = saved_errno;
}

long weft_fork_end_traced(long child, uint64_t time)
{
	if (weft_runtime.sandboxed)
		return weft_fork_end_untraced(child, time);
	weft_fork_end();
	/* A session may track only some processes. The report names the children it missed. */
	if (child > 0 && !forking.depth && !guard_is_muted() && emit_is_enabled())
		weft_launch_note(LAUNCH_FORK, time, child, weft_runtime.identity.pid, "", 0);
	return child;
}

uint64_t weft_fork_begin_untraced(void)
{
	uint64_t time = process_now();
	bool was_locked = forking.locked;

	weft_fork_prepare();
	if (!was_locked)
		forking.child_goes_untraced = true;
	return time;
}

long weft_fork_end_untraced(long child, uint64_t time)
{
	weft_fork_end();
	/* Like a spawned program, the child is reported as missing unless the trace has it. */
	if (child > 0 && !forking.depth && !guard_is_muted())
		weft_launch_note(LAUNCH_SPAWN, time, child, weft_runtime.identity.pid,
				 "a forked child", 0);
	return child;
}

/*
 * glibc does not reset the lock of dl_iterate_phdr() in a child. If another thread had it at the
 * fork, liblttng-ust's state dump would wait for ever, holding locks that exit() needs.
 */
bool weft_fork_enter_module_list(void)
{
	if (module_list_is_stuck && guard_is_muted())
		return false;
	uatomic_add_return(&module_list_users, 1);
	return true;
}

void weft_fork_leave_module_list(void)
{
	uatomic_sub_return(&module_list_users, 1);
}

bool fork_init(void)
{
	return (hooks.before = lttng_function("lttng_ust_before_fork")) &&
	       (hooks.in_parent = lttng_function("lttng_ust_after_fork_parent")) &&
	       (hooks.in_child = lttng_function("lttng_ust_after_fork_child")) &&
	       (hooks.lock_readers = lttng_function("lttng_ust_urcu_before_fork")) &&
	       (hooks.forget_readers = lttng_function("lttng_ust_urcu_after_fork_child")) &&
	       (hooks.lock_descriptors = lttng_function("lttng_ust_lock_fd_tracker")) &&
	       (hooks.unlock_descriptors = lttng_function("lttng_ust_unlock_fd_tracker")) &&
	       pthread_atfork(weft_fork_prepare, weft_fork_end, weft_fork_end) == 0;
}
