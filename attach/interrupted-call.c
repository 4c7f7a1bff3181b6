#include "attach/interrupted-call.h"

#include <sys/syscall.h>

#include "attach/stub.h"
#include "weft/clock.h"

/* Only a tracer sees these results. They say how the kernel is to restart the call. */
#define ERESTARTSYS 512
#define ERESTARTNOINTR 513
#define ERESTARTNOHAND 514
#define ERESTART_RESTARTBLOCK 516

#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif
#ifndef SYS_futex_waitv
#define SYS_futex_waitv 449
#endif

struct call {
	int number;
	enum call_kind kind;
	/* For CALL_TIMED: the argument with the time limit, which may point at a timespec. */
	int limit;
	bool is_in_milliseconds;
};

static const struct call calls[] = {
	{ SYS_epoll_wait, CALL_TIMED, 3, true },
	{ SYS_epoll_pwait, CALL_TIMED, 3, true },
	{ SYS_epoll_pwait2, CALL_TIMED, 3, false },
	{ SYS_rt_sigtimedwait, CALL_TIMED, 2, false },
	{ SYS_semtimedop, CALL_TIMED, 3, false },

	{ SYS_clock_nanosleep, .kind = CALL_WAITING },
	{ SYS_fcntl, .kind = CALL_WAITING },
	{ SYS_flock, .kind = CALL_WAITING },
	{ SYS_futex, .kind = CALL_WAITING },
	{ SYS_futex_waitv, .kind = CALL_WAITING },
	{ SYS_mq_timedreceive, .kind = CALL_WAITING },
	{ SYS_msgrcv, .kind = CALL_WAITING },
	{ SYS_nanosleep, .kind = CALL_WAITING },
	{ SYS_pause, .kind = CALL_WAITING },
	{ SYS_poll, .kind = CALL_WAITING },
	{ SYS_ppoll, .kind = CALL_WAITING },
	{ SYS_pselect6, .kind = CALL_WAITING },
	{ SYS_restart_syscall, .kind = CALL_WAITING },
	{ SYS_rt_sigsuspend, .kind = CALL_WAITING },
	{ SYS_select, .kind = CALL_WAITING },
	{ SYS_semop, .kind = CALL_WAITING },
	{ SYS_wait4, .kind = CALL_WAITING },
	{ SYS_waitid, .kind = CALL_WAITING },

	{ SYS_accept, .kind = CALL_RECEIVING },
	{ SYS_accept4, .kind = CALL_RECEIVING },
	{ SYS_read, .kind = CALL_RECEIVING },
	{ SYS_readv, .kind = CALL_RECEIVING },
	{ SYS_recvfrom, .kind = CALL_RECEIVING },
	{ SYS_recvmsg, .kind = CALL_RECEIVING },

	{ SYS_connect, .kind = CALL_TRANSFER },
	{ SYS_getrandom, .kind = CALL_TRANSFER },
	{ SYS_io_getevents, .kind = CALL_TRANSFER },
	{ SYS_io_uring_enter, .kind = CALL_TRANSFER },
	{ SYS_recvmmsg, .kind = CALL_TRANSFER },
	{ SYS_sendfile, .kind = CALL_TRANSFER },
	{ SYS_sendmmsg, .kind = CALL_TRANSFER },
	{ SYS_sendmsg, .kind = CALL_TRANSFER },
	{ SYS_sendto, .kind = CALL_TRANSFER },
	{ SYS_splice, .kind = CALL_TRANSFER },
	{ SYS_write, .kind = CALL_TRANSFER },
	{ SYS_writev, .kind = CALL_TRANSFER },
};

static const struct call *find_call(int64_t number)
{
	static const struct call other = { .kind = CALL_OTHER };

	for (size_t i = 0; i < G_N_ELEMENTS(calls); i++) {
		if (calls[i].number == number)
			return &calls[i];
	}
	return &other;
}

static bool waits_for_all(const struct blocked_position *position)
{
	return (position->number == SYS_recvfrom && position->arguments[3] & MSG_WAITALL) ||
	       (position->number == SYS_recvmsg && position->arguments[2] & MSG_WAITALL);
}

static bool has_limit(const struct call *call, const struct blocked_position *position)
{
	uint64_t limit = position->arguments[call->limit];

	return call->kind == CALL_TIMED && (call->is_in_milliseconds ? (int)limit > 0 : limit != 0);
}

enum call_kind interrupted_call_kind(const struct blocked_position *position)
{
	const struct call *call = find_call(position->number);

	if (waits_for_all(position))
		return CALL_TRANSFER;
	return call->kind == CALL_TIMED && !has_limit(call, position) ? CALL_WAITING : call->kind;
}

struct blocked_position interrupted_call_position(const struct user_regs_struct *registers)
{
	return (struct blocked_position){
		.number = (int64_t)registers->orig_rax,
		.arguments = { registers->rdi, registers->rsi, registers->rdx, registers->r10,
			       registers->r8, registers->r9 },
		.sp = registers->rsp,
		.pc = registers->rip,
	};
}

static bool has_failed_with(const struct user_regs_struct *registers, int error)
{
	return (int64_t)registers->orig_rax >= 0 && (int64_t)registers->rax == -error;
}

bool interrupted_call_restarts(const struct user_regs_struct *registers)
{
	return has_failed_with(registers, ERESTARTSYS) ||
	       has_failed_with(registers, ERESTARTNOINTR) ||
	       has_failed_with(registers, ERESTARTNOHAND) ||
	       has_failed_with(registers, ERESTART_RESTARTBLOCK);
}

bool interrupted_call_rewind(struct user_regs_struct *registers)
{
	bool has_block = has_failed_with(registers, ERESTART_RESTARTBLOCK);
	bool fails_on_signal = has_block || has_failed_with(registers, ERESTARTNOHAND);

	if (interrupted_call_restarts(registers)) {
		registers->rax = has_block ? SYS_restart_syscall : registers->orig_rax;
		registers->rip -= SYSCALL_SIZE;
	}
	return fails_on_signal;
}

/* The program's timespec may be constant. The copy goes where no signal's frame can reach it. */
static void shorten_timespec(const RemoteProcess *process, uint64_t sp,
			     unsigned long long *argument, uint64_t elapsed_ns)
{
	struct timespec limit;

	if (!remote_process_read(process, *argument, &limit, sizeof limit) ||
	    limit.tv_sec > INT32_MAX)
		return;

	uint64_t limit_ns = timespec_to_ns(limit);

	limit = timespec_from_ns(limit_ns - MIN(limit_ns, elapsed_ns));
	if (remote_process_write(process, sp - RED_ZONE, &limit, sizeof limit))
		*argument = sp - RED_ZONE;
}

bool interrupted_call_restart(const RemoteProcess *process, const struct glibc *glibc,
			      struct user_regs_struct *registers, uint64_t elapsed_ns)
{
	struct blocked_position position = interrupted_call_position(registers);
	const struct call *call = find_call(position.number);
	unsigned long long *limit = call->limit == 2 ? &registers->rdx : &registers->r10;

	if (!has_failed_with(registers, EINTR) || call->kind == CALL_OTHER ||
	    position.number == SYS_restart_syscall)
		return false;
	registers->rax = -ERESTARTNOHAND;
	/* libc's functions need neither the argument nor their red zone afterwards. Others may. */
	if (!has_limit(call, &position) ||
	    module_list_find(&process->modules, position.pc) != glibc->libc)
		return true;
	if (call->is_in_milliseconds)
		*limit = (uint32_t)*limit - MIN((uint32_t)*limit, elapsed_ns / NS_PER_MS);
	else
		shorten_timespec(process, position.sp, limit, elapsed_ns);
	return true;
}
