/*
 * Looks at one thread. Its schedstat is cheap to read and changes whenever the thread runs, so
 * everything else is read only once for each stretch in which that stays the same.
 */
#include <sys/syscall.h>

#include "analysis/for-each.h"
#include "sampler/blocked-lock.h"
#include "sampler/sampled-process.h"
#include "sampler/system-call.h"

/* A wrapper gives its own stack when it returns, so only one that lasts this long is unwound. */
#define OPEN_CALL_AGE_NS (20 * NS_PER_MS)
#define OPEN_WAIT_AGE_NS (100 * NS_PER_MS)

/* A running thread's time grows at each tick. After this long, it must be waiting for a CPU. */
#define STARVED_NS (25 * NS_PER_MS)

/* The status is slow to read. For a thread that switches often, it is read only this often. */
#define STATUS_INTERVAL_NS (50 * NS_PER_MS)
#define FEW_RUNS 2

/* If reading a thread's files takes longer, the sampler itself has probably lost its CPU. */
#define SLOW_READING_NS (500 * NS_PER_US)
#define READING_TRIES 3

/* After this long, the sampler is expected to have read the status of every thread. */
#define NEW_THREADS_NS NS_PER_S

#define DRAIN_THREAD_NAME "weft-drain"

enum look_result {
	LOOK_SETTLED, /* The thread is blocked, and the sample has all that can be found out. */
	LOOK_AGAIN,
};

static enum look_result refuse(SampledProcess *process)
{
	process->link.status.obstacle = LOOK_FORBIDDEN;
	return LOOK_SETTLED;
}

static bool has_not_run(SampledProcess *process, struct sampled_thread *thread)
{
	struct schedstat now;

	return proc_files_read_schedstat(process->tasks, thread->tid, &thread->schedstat_file,
					 &now) &&
	       memcmp(&now, &thread->schedstat, sizeof now) == 0;
}

static bool has_thread(const SampledProcess *process, int32_t inner_tid)
{
	for_each_item(const struct sampled_thread *, thread, process->threads) {
		if (thread->tid && thread->inner_tid == inner_tid && !thread->is_ignored)
			return true;
	}
	return false;
}

/* Only an attached process has waits for pthread's locks that went round the wrappers. */
static bool may_wait_for_lock(const SampledProcess *process, const struct blocked_thread *blocked)
{
	const struct arena *arena = process->link.mapped;

	return arena && arena->is_attached && !arena->locks_off && blocked->module &&
	       blocked->module->role == CODE_GLIBC && blocked->position->number == SYS_futex;
}

/* Returns the lock that the thread's futex call is for. A holder in another process is left out. */
static struct sampled_lock read_lock(SampledProcess *process, const struct sampled_thread *thread)
{
	struct sampled_lock lock = blocked_lock_read(process->stacks.memory, &thread->futex_call);

	if (lock.holder && !has_thread(process, lock.holder)) {
		if (lock.kind == LOCK_JOIN)
			return (struct sampled_lock){ 0 };
		if (lock.flags & LOCK_SHARED)
			lock.holder = 0;
		else
			lock.flags |= LOCK_ABANDONED;
	}
	/* Waits for shared locks are matched between processes by a number that is unknown here. */
	lock.flags &= ~LOCK_SHARED;
	return lock;
}

/* The lock can pass between other threads, or its holder can exit, while this one sleeps. */
static bool has_lock_changed(SampledProcess *process, const struct sampled_thread *thread)
{
	if (!thread->futex_call.pc)
		return false;
	/* If descriptors are short, the memory is not kept open, and only a new look can tell. */
	if (process->stacks.memory < 0)
		return thread->lock.holder;

	struct sampled_lock now = read_lock(process, thread);

	return now.holder != thread->lock.holder || now.flags != thread->lock.flags;
}

static bool has_unread_threads(const SampledProcess *process)
{
	for_each_item(const struct sampled_thread *, thread, process->threads) {
		if (thread->tid && !thread->inner_tid && !thread->is_ignored)
			return true;
	}
	return false;
}

static enum look_result look(SampledProcess *process, struct sampled_thread *thread,
			     const struct wrapped_wait *wait, bool is_stopped,
			     struct thread_sample *sample)
{
	struct walk_start start = { .caller = wait->caller, .cfa = wait->cfa };
	enum position_result position =
		proc_files_read_position(process->tasks, thread->tid, &start.position);
	struct walked_stack stack;

	if (position != POSITION_BLOCKED)
		return position == POSITION_FORBIDDEN ? refuse(process) : LOOK_AGAIN;
	/* The kernel's own workers for io_uring never run any code of the program. */
	if (!start.position.pc)
		return LOOK_SETTLED;

	enum stack_result result =
		process_stacks_walk(&process->stacks, &process->link, process->pid, process->tasks,
				    thread->tid, &start, &stack);

	if (result != STACK_FOUND)
		return result == STACK_FORBIDDEN ? refuse(process) : LOOK_AGAIN;

	struct thread_sample found = *sample;
	const struct blocked_thread blocked = {
		.tasks = process->tasks,
		.tid = thread->tid,
		.memory = process->stacks.memory,
		/* Borrowing moves a socket to our network class, which under -p may be another. */
		.lending_pid = process->link.mapped ? process->pid : 0,
		.position = &start.position,
		.module = process_stacks_module(&process->stacks, start.position.pc - 1),
	};

	if (is_stopped)
		found.kind = WAIT_STOPPED;
	else if (wait->type != WRAPPED_WAIT)
		system_call_describe(&blocked, &found);
	if (!is_stopped && wait->type == NOT_WRAPPED && may_wait_for_lock(process, &blocked)) {
		/* The holder may be a thread that this round has not come to yet. */
		if (sample->time < thread->changed_at + NEW_THREADS_NS &&
		    has_unread_threads(process))
			return LOOK_AGAIN;
		thread->futex_call = start.position;
		found.lock = thread->lock = read_lock(process, thread);
		found.lock.module = process_stacks_data_module(&process->stacks, &process->link,
							       found.lock.address);
	}
	if (!has_not_run(process, thread))
		return LOOK_AGAIN;
	*sample = found;
	sample->stack = process_stacks_intern(&process->stacks, &process->link, &stack);
	sample->flags |= SAMPLE_BLOCKED | (wait->type != NOT_WRAPPED ? SAMPLE_IN_CALL : 0);
	process->link.status.obstacle = LOOK_NO_OBSTACLE;
	return LOOK_SETTLED;
}

static void add_end(SampledProcess *process, struct sampled_thread *thread,
		    struct thread_sample *sample)
{
	sample->tid = thread->inner_tid;
	sample->flags = SAMPLE_GONE;
	if (thread->inner_tid && !thread->is_ignored)
		arena_link_add_sample(&process->link, sample);
	thread->is_ignored = thread->is_settled = true;
}

/* Returns false if the thread is not the program's, or has exited. */
static bool take_status(SampledProcess *process, struct sampled_thread *thread,
			const struct task_status *status, struct thread_sample *sample)
{
	if (status->state == 'Z' || status->state == 'X' ||
	    (!process->link.mapped && g_str_equal(status->name, DRAIN_THREAD_NAME))) {
		add_end(process, thread, sample);
		return false;
	}
	thread->inner_tid = status->inner_tid;
	thread->status_at = sample->time;
	sample->clocks.switches = status->switches;
	sample->clocks.known |= THREAD_CLOCK_SWITCHES;
	memcpy(sample->name, status->name, sizeof sample->name);
	return true;
}

static void explain(SampledProcess *process, struct sampled_thread *thread, char state,
		    struct thread_sample *sample)
{
	thread->runnable_since = state == 'R' ? thread->runnable_since ?: sample->time : 0;
	if (state == 'R') {
		uint64_t age = sample->time - thread->runnable_since;

		/* It may go without a CPU for long, and the kernel would count that only later. */
		if (age >= STARVED_NS)
			sample->clocks.runnable += age - STARVED_NS;
		return;
	}

	struct wrapped_wait wait = arena_link_read_slot(&process->link, thread->inner_tid);

	if (wait.type != NOT_WRAPPED)
		thread->look_at = thread->changed_at +
				  (wait.type == WRAPPED_CALL ? OPEN_CALL_AGE_NS : OPEN_WAIT_AGE_NS);
	if (wait.type != NOT_WRAPPED && !wait.caller)
		thread->is_settled = true;
	else if (sample->time >= thread->look_at)
		thread->is_settled = look(process, thread, &wait, state == 'T' || state == 't',
					  sample) == LOOK_SETTLED;
}

/* Whether the thread may be blocked at a place that no wrapper knows. */
static bool may_be_blocked_unseen(SampledProcess *process, const struct sampled_thread *thread)
{
	struct blocked_position position;

	return arena_link_read_slot(&process->link, thread->inner_tid).type == NOT_WRAPPED &&
	       proc_files_read_position(process->tasks, thread->tid, &position) == POSITION_BLOCKED;
}

/* Being killed wakes a thread, but its wait must stay unfinished, or a deadlock would vanish. */
static bool dies_waiting(const SampledProcess *process, const struct sampled_thread *thread)
{
	return thread->lock.address && proc_files_process_is_dying(process->tasks);
}

static bool check(SampledProcess *process, struct sampled_thread *thread, unsigned tries)
{
	struct thread_sample sample = {
		.time = clock_monotonic_ns(),
		.unchanged_until = MAX(thread->checked_at, process->link.status.checked_until),
	};
	struct task_status status = { 0 };
	struct schedstat now;

	if (!proc_files_read_schedstat(process->tasks, thread->tid, &thread->schedstat_file,
				       &now)) {
		if (!proc_files_task_has_gone() || dies_waiting(process, thread))
			return true;
		add_end(process, thread, &sample);
		return false;
	}

	bool has_run = !thread->inner_tid || memcmp(&now, &thread->schedstat, sizeof now) != 0 ||
		       has_lock_changed(process, thread);
	bool needs_status = !has_run || now.runs - thread->schedstat.runs <= FEW_RUNS ||
			    sample.time >= thread->status_at + STATUS_INTERVAL_NS;

	if (thread->is_ignored || (has_run && dies_waiting(process, thread)) ||
	    (!has_run && (thread->is_settled || sample.time < thread->look_at))) {
		thread->checked_at = sample.time;
		return true;
	}
	sample.clocks =
		(struct thread_clocks){ now.running, now.runnable,
					.known = THREAD_CLOCK_RUNNING | THREAD_CLOCK_RUNNABLE };
	if ((needs_status || may_be_blocked_unseen(process, thread)) &&
	    !proc_files_read_status(process->tasks, thread->tid, &status))
		return true;
	/* Otherwise, what the thread did meanwhile would seem to come before the sample's time. */
	if (tries > 1 && clock_monotonic_ns() - sample.time > SLOW_READING_NS)
		return check(process, thread, tries - 1);
	if (status.state && !take_status(process, thread, &status, &sample))
		return true;
	if (has_run) {
		thread->schedstat = now;
		thread->changed_at = sample.time;
		thread->is_settled = false;
		thread->look_at = thread->runnable_since = 0;
		thread->futex_call.pc = thread->lock.address = 0;
		sample.flags = SAMPLE_HAS_RUN;
	}
	thread->checked_at = sample.time;
	sample.tid = thread->inner_tid;
	if (status.state)
		explain(process, thread, status.state, &sample);
	arena_link_add_sample(&process->link, &sample);
	return true;
}

bool sampled_thread_check(SampledProcess *process, struct sampled_thread *thread)
{
	return check(process, thread, READING_TRIES);
}
