#include "attach/seccomp.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/syscall.h>

#include "analysis/for-each.h"
#include "os/proc.h"
#include "weft/handover.h"

#define CURE "start it with 'weft record', or without the filter"

struct needed_call {
	const char *name;
	bool may_fail;
	int number;
	uint64_t arguments[6]; /* Those that filters are known to look at. */
};

#define NEEDS(name, ...)                  \
	{                                 \
#name, false, SYS_##name, \
		{                         \
			__VA_ARGS__       \
		}                         \
	}
#define TRIES(name, ...)                 \
	{                                \
#name, true, SYS_##name, \
		{                        \
			__VA_ARGS__      \
		}                        \
	}

/* These are the calls of the stub, the dynamic linker, malloc() and the runtime. */
/* clang-format off */
static const struct needed_call needed_calls[] = {
	NEEDS(close, 3), NEEDS(connect, 3), NEEDS(fcntl, 3, F_ADD_SEALS), NEEDS(ftruncate, 3),
	NEEDS(futex, 0, FUTEX_WAKE_PRIVATE), NEEDS(futex, 0, FUTEX_WAIT), NEEDS(getpid, 0),
	NEEDS(getsockopt, 3, SOL_SOCKET, SO_PEERCRED), NEEDS(gettid, 0),
	NEEDS(madvise, 0, 0, MADV_WIPEONFORK), NEEDS(memfd_create, 0, MFD_CLOEXEC),
	NEEDS(mmap, 0, 0, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED | MAP_DENYWRITE, 3),
	NEEDS(mmap, 0, 0, PROT_READ | PROT_WRITE, MAP_SHARED, 3),
	NEEDS(mmap, 0, 0, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1),
	NEEDS(mprotect, 0, 0, PROT_READ | PROT_WRITE), NEEDS(munmap, 0), NEEDS(newfstatat, 3),
	NEEDS(openat, AT_FDCWD, 0, O_RDONLY | O_CLOEXEC), NEEDS(ppoll, 0), NEEDS(read, 3),
	NEEDS(restart_syscall, 0), NEEDS(rt_sigprocmask, SIG_SETMASK), NEEDS(sendmsg, 3),
	NEEDS(setsockopt, 3, SOL_SOCKET, SO_SNDTIMEO),
	NEEDS(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC), NEEDS(tgkill, 0, 0, SIGWINCH),

	TRIES(brk, 0), TRIES(clock_getres, 0), TRIES(clock_gettime, CLOCK_THREAD_CPUTIME_ID),
	TRIES(fstat, 3), TRIES(getdents64, 3), TRIES(geteuid, 0), TRIES(getpeername, 3),
	TRIES(getppid, 0), TRIES(getrusage, RUSAGE_THREAD), TRIES(getsockname, 3), TRIES(lseek, 3),
	TRIES(madvise, 0, 0, MADV_DONTDUMP), TRIES(madvise, 0, 0, MADV_DONTNEED),
	TRIES(membarrier, 0), TRIES(mremap, 0), TRIES(prctl, PR_GET_NAME),
	TRIES(prctl, PR_SET_PTRACER), TRIES(pread64, 3), TRIES(prlimit64, 0, RLIMIT_FSIZE),
	TRIES(process_vm_readv, 0), TRIES(readlink, 0), TRIES(readlinkat, AT_FDCWD),
	TRIES(rt_sigaction, 0), TRIES(rt_sigreturn, 0), TRIES(rt_tgsigqueueinfo, 0),
	TRIES(sched_getaffinity, 0), TRIES(shmat, 0), TRIES(shmctl, 0, IPC_STAT), TRIES(shmdt, 0),
	TRIES(sigaltstack, 0), TRIES(statx, 3), TRIES(timer_create, 0), TRIES(timer_delete, 0),
	TRIES(timer_settime, 0), TRIES(waitid, 0),
};
/* clang-format on */

static unsigned long count_own_filters(void)
{
	g_autofree char *status = proc_read(getpid(), "status");

	return status ? handover_count_filters(status) : 0;
}

static unsigned long count_filters(const RemoteProcess *process, pid_t tid)
{
	g_autofree char *status = remote_process_file(process, tid, "status");

	return handover_count_filters(status);
}

static bool refuse_unreadable(const RemoteProcess *process, GError **error)
{
	return fail(
		error,
		"process %d has a seccomp filter, which might kill it for one of weft's system calls; run weft as root outside any container, so that it can read the filter, or " CURE,
		process->pid);
}

bool seccomp_check_readable(const RemoteProcess *process, GError **error)
{
	g_autoptr(GArray) threads = remote_process_threads(process);
	unsigned long own = count_own_filters(), count = count_filters(process, process->tid);

	for_each_element(const pid_t *, tid, threads) {
		g_autofree char *status = remote_process_file(process, *tid, "status");

		if (strstr(status, "\nSeccomp:\t" G_STRINGIFY(SECCOMP_MODE_STRICT)))
			return fail(
				error,
				"process %d is in seccomp's strict mode; record a run without it",
				process->pid);
		/* Only the filters of the one thread that is stopped can be read. */
		if (*status && handover_count_filters(status) != count)
			return fail(
				error,
				"the threads of process %d have different seccomp filters, which weft cannot all read; " CURE,
				process->pid);
	}
	return count <= own || (geteuid() == 0 && !own) || refuse_unreadable(process, error);
}

static uint32_t calculate(unsigned operation, uint32_t left, uint32_t right)
{
	switch (operation) {
	case BPF_ADD:
		return left + right;
	case BPF_SUB:
		return left - right;
	case BPF_MUL:
		return left * right;
	case BPF_DIV:
		return right ? left / right : 0;
	case BPF_OR:
		return left | right;
	case BPF_AND:
		return left & right;
	case BPF_XOR:
		return left ^ right;
	case BPF_LSH:
		return left << right % 32;
	case BPF_RSH:
		return left >> right % 32;
	default:
		return -left;
	}
}

static uint32_t measure_jump(const struct sock_filter *step, uint32_t left, uint32_t right)
{
	unsigned test = BPF_OP(step->code);
	bool holds = test == BPF_JEQ   ? left == right
		     : test == BPF_JGT ? left > right
		     : test == BPF_JGE ? left >= right
				       : (left & right) != 0;

	return test == BPF_JA ? step->k : holds ? step->jt : step->jf;
}

static uint32_t load(const struct sock_filter *step, const struct seccomp_data *call,
		     const uint32_t *memory)
{
	uint32_t value = step->k;

	if (BPF_MODE(step->code) == BPF_ABS)
		memcpy(&value, (const char *)call + step->k, sizeof value);
	else if (BPF_MODE(step->code) == BPF_MEM)
		value = memory[step->k];
	else if (BPF_MODE(step->code) == BPF_LEN)
		value = sizeof *call;
	return value;
}

/* The kernel has checked the program's offsets and jumps, and that it ends with a return. */
static uint32_t run_filter(const struct sock_filter *step, const struct seccomp_data *call)
{
	uint32_t a = 0, x = 0, memory[BPF_MEMWORDS] = { 0 };

	for (;; step++) {
		uint32_t operand = BPF_SRC(step->code) == BPF_X ? x : step->k;

		switch (BPF_CLASS(step->code)) {
		case BPF_LD:
			a = load(step, call, memory);
			break;
		case BPF_LDX:
			x = load(step, call, memory);
			break;
		case BPF_ST:
			memory[step->k] = a;
			break;
		case BPF_STX:
			memory[step->k] = x;
			break;
		case BPF_ALU:
			a = calculate(BPF_OP(step->code), a, operand);
			break;
		case BPF_JMP:
			step += measure_jump(step, a, operand);
			break;
		case BPF_RET:
			return BPF_RVAL(step->code) == BPF_A ? a : step->k;
		default:
			a = x = BPF_MISCOP(step->code) == BPF_TAX ? a : x;
		}
	}
}

static const char *find_forbidden_call(const struct sock_filter *filter)
{
	for (size_t i = 0; i < G_N_ELEMENTS(needed_calls); i++) {
		const struct needed_call *needed = &needed_calls[i];
		struct seccomp_data call = { .nr = needed->number, .arch = AUDIT_ARCH_X86_64 };

		memcpy(call.args, needed->arguments, sizeof call.args);

		uint32_t action = run_filter(filter, &call) & SECCOMP_RET_ACTION_FULL;

		if (action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG &&
		    !(action == SECCOMP_RET_ERRNO && needed->may_fail))
			return needed->name;
	}
	return NULL;
}

bool seccomp_check_calls(const RemoteProcess *process, pid_t tid, GError **error)
{
	static struct sock_filter filter[BPF_MAXINSNS];
	unsigned long count = count_filters(process, tid);

	for (long i = 0; count; i++) {
		if (ptrace(PTRACE_SECCOMP_GET_FILTER, tid, i, filter) < 0)
			return (i > 0 && errno == ENOENT) || count <= count_own_filters() ||
			       refuse_unreadable(process, error);

		const char *name = find_forbidden_call(filter);

		if (name)
			return fail(
				error,
				"process %d has a seccomp filter that forbids %s(), which weft needs; allow that call, or " CURE,
				process->pid, name);
	}
	return true;
}
