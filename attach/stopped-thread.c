#include "attach/stopped-thread.h"

#include <signal.h>
#include <sys/wait.h>

#include "attach/short-transfer.h"
#include "attach/sleep-clock.h"
#include "sampler/proc-files.h"
#include "weft/clock.h"

/* A thread stops only when it has a CPU, and not while it waits for a disk. */
#define STOP_LIMIT_NS (5 * NS_PER_S)

#define SYSTEM_CALL_STOP (SIGTRAP | 0x80)
#define INTERRUPT_STOP (SIGTRAP | PTRACE_EVENT_STOP << 8)

#define SWITCHES "voluntary_ctxt_switches"

/*
 * WNOWAIT leaves the stop's signal with the thread, so that it still gets that if we die. *@status
 * is the signal, and the event above it.
 */
static enum stop_result await_stop(struct stopped_thread *thread, uint64_t deadline, int *status)
{
	siginfo_t stop = { 0 };
	sigset_t children;

	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	for (;;) {
		if (waitid(P_PID, thread->tid, &stop,
			   WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
			return STOP_GONE;
		if (stop.si_pid)
			break;

		uint64_t now = clock_monotonic_ns();
		struct timespec limit = timespec_from_ns(deadline - now);

		if (now >= deadline)
			return STOP_LATE;
		sigtimedwait(&children, NULL, &limit);
	}
	*status = stop.si_status;
	thread->signal = 0;
	if (stop.si_code != CLD_TRAPPED) {
		waitpid(thread->tid, NULL, WNOHANG | __WALL);
		return STOP_GONE;
	}
	if (*status == SYSTEM_CALL_STOP)
		return STOP_SYSTEM_CALL;
	if (*status >> 8 == PTRACE_EVENT_STOP)
		return STOP_TRAP;
	thread->signal = *status;
	return STOP_SIGNAL;
}

/* What a thread was doing just before it was stopped. */
struct sleep {
	uint64_t switches;
	uint64_t last_run;
};

static struct sleep look_at_sleep(const RemoteProcess *process, pid_t tid)
{
	struct blocked_position position;
	struct sleep sleep = { 0 };

	if (proc_files_read_position(process->tasks, tid, &position) == POSITION_BLOCKED &&
	    interrupted_call_kind(&position) == CALL_TIMED) {
		sleep_clock_calibrate();
		sleep.switches = remote_process_status(process, tid, SWITCHES);
		sleep.last_run = sleep_clock_last_run(process, tid);
		/* If it was awake just now, the next switch is that of a new sleep. */
		if (proc_files_read_position(process->tasks, tid, &position) != POSITION_BLOCKED)
			sleep.last_run = 0;
	}
	return sleep;
}

/* Returns 0 unless the only switch since the look was that of the stop. */
static uint64_t measure_sleep(const RemoteProcess *process, pid_t tid, const struct sleep *sleep,
			      uint64_t elapsed_ns)
{
	return elapsed_ns && remote_process_status(process, tid, SWITCHES) == sleep->switches + 1
		       ? elapsed_ns
		       : 0;
}

enum stop_result stopped_thread_seize(struct stopped_thread *thread, const RemoteProcess *process,
				      const struct glibc *glibc, pid_t tid)
{
	struct sleep sleep = look_at_sleep(process, tid);
	uint64_t elapsed_ns = sleep_clock_elapsed_ns(sleep.last_run);
	struct user_regs_struct *registers = &thread->registers;
	int status;

	*thread = (struct stopped_thread){ .tid = tid };
	if (ptrace(PTRACE_SEIZE, tid, NULL, PTRACE_O_TRACESYSGOOD) != 0)
		return errno == EPERM ? STOP_FORBIDDEN : STOP_GONE;
	ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);

	enum stop_result result = await_stop(thread, clock_monotonic_ns() + STOP_LIMIT_NS, &status);

	if (result == STOP_GONE || result == STOP_LATE)
		return result;
	if (ptrace(PTRACE_GETREGS, tid, NULL, registers) != 0)
		return STOP_GONE;

	/* A call that was interrupted by SIGSTOP fails without weft too. */
	bool is_group_stop = result == STOP_TRAP && status != INTERRUPT_STOP;
	/* After an exec, what we know of the process's memory no longer holds. */
	bool is_same_program = remote_process_read(process, glibc->debug, &(char){ 0 }, 1);

	elapsed_ns = measure_sleep(process, tid, &sleep, elapsed_ns);
	if ((!is_group_stop && interrupted_call_restart(process, glibc, registers, elapsed_ns)) ||
	    (status == INTERRUPT_STOP && short_transfer_finish(process, glibc, tid, registers)))
		ptrace(PTRACE_SETREGS, tid, NULL, registers);
	if (result == STOP_TRAP && is_same_program)
		return STOP_TRAP;
	stopped_thread_release(thread);
	return STOP_GONE;
}

enum stop_result stopped_thread_resume(struct stopped_thread *thread, int request,
				       uint64_t deadline)
{
	int status;

	if (ptrace(request, thread->tid, NULL, (long)thread->signal) != 0)
		return STOP_GONE;
	return await_stop(thread, deadline, &status);
}

void stopped_thread_release(struct stopped_thread *thread)
{
	ptrace(PTRACE_DETACH, thread->tid, NULL, (long)thread->signal);
}
