/*
 * Wraps syscall() and prctl(). Programs use them to enter a sandbox, to wait on futexes, and to
 * make system calls that an older libc had no function for.
 *
 * A seccomp filter may kill the process for any system call that the program does not make itself.
 * Once a filter is installed, weft makes no system call that it can do without.
 */
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

#include "runtime/blocking/file-table.h"
#include "runtime/core/guard.h"
#include "runtime/cpu/cpu-timer.h"
#include "wrappers/backend.h"
#include "wrappers/futex.h"
#include "wrappers/glibc/real.h"
#include "wrappers/mapping-call.h"

/*
 * These are declared with every argument that the kernel takes, instead of "...", so that
 * forwarding is a tail call. A system call that returns on another stack must find no frame of
 * ours.
 */
WEFT_EXPORT long syscall_wrapper(long number, long a, long b, long c, long d, long e,
				 long f) __asm__("syscall");
WEFT_EXPORT int prctl_wrapper(int option, long a, long b, long c, long d) __asm__("prctl");

static long enter_sandbox(long number, long a, long b, long c, long d, long e)
{
	bool before = weft_runtime.sandboxed;

	/* The flag is set first, because the filter may apply to the other threads at once. */
	CMM_STORE_SHARED(weft_runtime.sandboxed, true);
	if (!before) {
		weft_cpu_timer_before_sandbox();
		backend_before_sandbox();
	}

	long result = REAL(syscall)(number, a, b, c, d, e);

	if (!before)
		weft_cpu_timer_after_sandbox(result >= 0);
	/* libseccomp probes the kernel with calls that are meant to fail. */
	if (result < 0)
		CMM_STORE_SHARED(weft_runtime.sandboxed, before);
	else
		backend_after_sandbox();
	/* Strict mode kills a thread for reading the cycle counter, so no read() may be timed. */
	if (result == 0 &&
	    (number == SYS_prctl ? b == SECCOMP_MODE_STRICT : a == SECCOMP_SET_MODE_STRICT))
		guard_mute();
	return result;
}

#ifdef WEFT_DROPIN
static long fork_untraced(long number, long flags, long c, long d, long e)
{
	uint64_t time = weft_fork_begin_untraced();

	return weft_fork_end_untraced(REAL(syscall)(number, flags, 0, c, d, e), time);
}

/* This avoids close(). Allocators use the raw call to avoid cancellation and interposers. */
static long close_directly(int descriptor)
{
	weft_file_table_note_closing(descriptor, descriptor);
	weft_descriptor_begin_closing();

	long result =
		REAL(syscall)(SYS_close, weft_descriptor_is_lttngs(descriptor) ? -1 : descriptor);

	weft_descriptor_end_closing();
	return result;
}
#else
/* Starts the child's timer now, because its first lock or allocation may never come. */
static long fork_sampled(long number, long flags, long c, long d, long e)
{
	long child = REAL(syscall)(number, flags, 0, c, d, e);

	if (child == 0)
		cpu_timer_register_thread();
	return child;
}
#endif

static long note_ptracer(long result)
{
	if (result == 0)
		backend_after_own_ptracer();
	return result;
}

int prctl_wrapper(int option, long a, long b, long c, long d)
{
	if (option == PR_SET_SECCOMP)
		return enter_sandbox(SYS_prctl, option, a, b, c, d);
	if (option == PR_SET_PTRACER)
		return note_ptracer(REAL(prctl)(option, a, b, c, d));
	if (option == PR_SET_NAME)
		weft_thread_forget_name(weft_thread.tid);
	return REAL(prctl)(option, a, b, c, d);
}

long syscall_wrapper(long number, long a, long b, long c, long d, long e, long f)
{
	switch (number) {
	case SYS_futex:
#ifdef WEFT_DROPIN
		if ((int)b == FUTEX_WAIT && weft_thread.is_lttng_thread &&
		    weft_descriptor_must_hurry()) {
			errno = EAGAIN;
			return -1;
		}
#endif
		if (futex_call)
			return futex_call(CALLER(), a, b, c, d, e, f);
		break;
	case SYS_seccomp:
		if (a == SECCOMP_SET_MODE_STRICT || a == SECCOMP_SET_MODE_FILTER)
			return enter_sandbox(number, a, b, c, d, e);
		break;
	case SYS_prctl:
		if ((int)a == PR_SET_SECCOMP)
			return enter_sandbox(number, a, b, c, d, e);
		if ((int)a == PR_SET_PTRACER)
			return note_ptracer(REAL(syscall)(number, a, b, c, d, e));
		break;
	case SYS_execve:
		return execve((const char *)a, (char **)b, (char **)c);
	case SYS_execveat:
		return execveat(a, (const char *)b, (char **)c, (char **)d, e);
	case SYS_exit_group:
		_exit(a);
#ifdef WEFT_DROPIN
	case SYS_exit:
		weft_background_before_raw_exit(a);
		break;
	case SYS_clone:
		if (fork_is_plain(a) && !b)
			return fork_untraced(number, a, c, d, e);
		break;
#ifdef SYS_fork
	case SYS_fork:
		return fork_untraced(number, 0, 0, 0, 0);
#endif
	case SYS_close:
		return close_directly(a);
	case SYS_close_range:
		/* Since LTTng 2.14, liblttng-ust-fd.so refuses a range that ends above INT_MAX. */
		return close_range(a, (int)a >= 0 && (int)b < 0 ? INT_MAX : b, c);
	case SYS_dup3:
		return dup3(a, b, c);
#ifdef SYS_dup2
	case SYS_dup2:
		return dup2(a, b);
#endif
#else
	case SYS_mmap:
	case SYS_munmap:
	case SYS_mremap:
		return mapping_call_directly(CALLER(), number, a, b, c, d, e, f);
	case SYS_close:
		weft_file_table_note_closing(a, a);
		break;
	case SYS_close_range:
		weft_file_table_note_closing(a, b);
		break;
#ifdef SYS_dup2
	case SYS_dup2:
#endif
	case SYS_dup3:
		weft_file_table_note_closing(b, b);
		break;
	case SYS_clone:
		if (weft_runtime.settings.cpu_hz && !(a & ~CSIGNAL) && !b)
			return fork_sampled(number, a, c, d, e);
		break;
#ifdef SYS_fork
	case SYS_fork:
		if (weft_runtime.settings.cpu_hz)
			return fork_sampled(number, 0, 0, 0, 0);
		break;
#endif
#endif
	}
	return REAL(syscall)(number, a, b, c, d, e, f);
}
