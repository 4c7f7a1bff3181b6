#include "attach/borrow.h"

#include <signal.h>
#include <sys/stat.h>

#include "attach/stub.h"
#include "sampler/proc-files.h"
#include "weft/clock.h"

/* After this long the thread is left to finish by itself. */
#define BORROW_LIMIT_S 10

/*
 * glibc sends this signal to each thread for setuid(), and waits for all of them while it holds a
 * lock that dlopen() needs. So it stays unblocked. weft's CPU samples use it too.
 */
#define SIGNAL_SETXID 33

/* dlopen() fails for this, which is what has to happen if we die before the memfd is filled. */
#define NO_LIBRARY "/"

/* With a slash, /proc/PID/maps seems to show a file that has the library's usual name. */
#define MEMFD_PREFIX "weft/"

#define HANDLED_SIGNALS "\nSigCgt:"
#define MESSAGE_SIZE 300

struct loan {
	struct stopped_thread *thread;
	const RemoteProcess *process;
	const struct errand *errand;
	struct stub stub;
	struct stub_frame frame;
	uint64_t frame_address;
	uint64_t deadline;
	char message[MESSAGE_SIZE];
};

static uint64_t signal_bit(int signal)
{
	return signal ? UINT64_C(1) << (signal - 1) : 0;
}

/* Returns a signal that would do nothing to the thread and that it does not wait for, or 0. */
static int choose_end_signal(const struct loan *loan)
{
	static const int ignored_by_default[] = { SIGWINCH, SIGURG };
	g_autofree char *status = remote_process_file(loan->process, loan->thread->tid, "status");
	const char *line = strstr(status, HANDLED_SIGNALS);
	uint64_t handled =
		line ? g_ascii_strtoull(line + strlen(HANDLED_SIGNALS), NULL, 16) : UINT64_MAX;

	for (size_t i = 0; i < G_N_ELEMENTS(ignored_by_default); i++) {
		if (!((handled | loan->frame.own_mask) & signal_bit(ignored_by_default[i])))
			return ignored_by_default[i];
	}
	return 0;
}

static void fill_frame(struct loan *loan, const struct glibc *glibc)
{
	struct user_regs_struct resume = loan->thread->registers;
	const struct errand *errand = loan->errand;
	struct stub_frame *frame = &loan->frame;

	frame->fails_on_signal = interrupted_call_rewind(&resume) ? UINT64_MAX : 0;
#define SAVE_REGISTER(name) frame->resume.name = resume.name;
	STUB_REGISTERS(SAVE_REGISTER)
#define FIND_FUNCTION(name) \
	frame->libc.name = remote_process_symbol(loan->process, glibc->libc, #name).address;
	STUB_FUNCTIONS(FIND_FUNCTION)
	frame->resume.flags = resume.eflags;
	frame->resume.pc = resume.rip;
	frame->end_signal = choose_end_signal(loan);
	frame->borrowed_mask =
		frame->own_mask | ~(signal_bit(SIGNAL_SETXID) | signal_bit((int)frame->end_signal));
	frame->load_lock = glibc->load_lock;
	frame->dlerror_offset = glibc->dlerror_offset;
	g_snprintf(frame->memfd_name, sizeof frame->memfd_name, MEMFD_PREFIX "%s",
		   errand->library->name);
	g_strlcpy(frame->path, errand->is_loaded ? errand->library->name : NO_LIBRARY,
		  sizeof frame->path);
	g_strlcpy(frame->function, ATTACH_FUNCTION, sizeof frame->function);
	frame->request = *errand->request;
	frame->result = EAGAIN;
}

/* One ptrace request commits the thread to the stub, which from then on can do without us. */
static bool divert(struct loan *loan, const struct glibc *glibc)
{
	struct user_regs_struct registers = loan->thread->registers;
	struct stub_frame *frame = &loan->frame;
	pid_t tid = loan->thread->tid;

	loan->frame_address = registers.rsp - RED_ZONE - sizeof *frame;
	registers.rsp = loan->frame_address;
	registers.rip = loan->stub.call;
	registers.orig_rax = -1;
	if (ptrace(PTRACE_GETSIGMASK, tid, sizeof frame->own_mask, &frame->own_mask) != 0)
		return false;
	fill_frame(loan, glibc);
	if (!remote_process_write(loan->process, loan->frame_address, frame, sizeof *frame) ||
	    ptrace(PTRACE_SETREGS, tid, NULL, &registers) != 0)
		return false;
	ptrace(PTRACE_SETSIGMASK, tid, sizeof frame->borrowed_mask, &frame->borrowed_mask);
	return true;
}

/*
 * The dynamic linker remembers a library by its path. With the thread's id in it, that cannot be
 * mistaken for the program's own /proc/self/fd/N, and a debugger does not open a pipe of its own.
 * A dependency may have had the same descriptor, so its path is spelled in another way.
 */
static char *name_descriptor(const struct loan *loan, int descriptor)
{
	const RemoteProcess *process = loan->process;
	pid_t tid = loan->thread->tid;
	g_autofree char *path = g_strdup_printf("%d/root/proc/self", tid);
	struct task_status status;
	struct stat ours, theirs;

	if (fstatat(process->tasks, path, &theirs, AT_SYMLINK_NOFOLLOW) != 0 ||
	    fstat(process->tasks, &ours) != 0 ||
	    !proc_files_read_status(process->tasks, tid, &status))
		return NULL;

	bool has_own_pids = status.inner_tid != tid && ours.st_dev != theirs.st_dev;

	/* If we can follow the link, that /proc shows our own pid namespace. */
	if (has_own_pids && fstatat(process->tasks, path, &theirs, 0) == 0)
		has_own_pids = false;
	return g_strdup_printf("/proc/self/task/%d/fd/%s%d", has_own_pids ? status.inner_tid : tid,
			       loan->errand->is_dependency ? "./" : "", descriptor);
}

static void supply_library(struct loan *loan, int descriptor)
{
	const Library *library = loan->errand->library;
	pid_t tid = loan->thread->tid;
	g_autofree char *path = name_descriptor(loan, descriptor);
	const char *problem = NULL;

	if (!path && library_is_visible(library, loan->process))
		path = g_strdup(library->path);
	else if (!path)
		problem = "its file system has neither /proc nor weft";
	else if (descriptor < 0)
		problem = g_strerror(-descriptor);
	else if (!library_copy(library, loan->process, tid, descriptor))
		problem = g_strerror(errno);

	if (problem)
		g_strlcpy(loan->message, problem, sizeof loan->message);
	else if (strlen(path) < sizeof loan->frame.path)
		remote_process_write(loan->process,
				     loan->frame_address + offsetof(struct stub_frame, path), path,
				     strlen(path) + 1);
}

/* The return from any handler makes the kernel forget how to restart the thread's own call. */
static void drop_cpu_sample(struct stopped_thread *thread)
{
	siginfo_t signal;

	if (thread->signal == SIGNAL_SETXID &&
	    ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, &signal) == 0 &&
	    signal.si_code == SI_TIMER)
		thread->signal = 0;
}

/*
 * Returns STOP_SYSTEM_CALL once the stub is done. Each stop takes long on a busy machine, so the
 * thread runs freely from the memfd to its end signal.
 */
static enum stop_result follow_stub(struct loan *loan)
{
	struct stopped_thread *thread = loan->thread;

	for (int request = PTRACE_SYSCALL;;) {
		enum stop_result stop = stopped_thread_resume(thread, request, loan->deadline);
		struct user_regs_struct now = { 0 };

		if (stop == STOP_GONE || stop == STOP_LATE)
			return stop;
		drop_cpu_sample(thread);
		ptrace(PTRACE_GETREGS, thread->tid, NULL, &now);
		if (stop == STOP_SIGNAL && now.rip == loan->stub.signalled &&
		    thread->signal == (int)loan->frame.end_signal) {
			thread->signal = 0;
			request = PTRACE_SYSCALL;
		}
		if (stop == STOP_SYSTEM_CALL && now.rip == loan->stub.done)
			return stop;
		/* Each call stops twice. At its start, the result is always -ENOSYS. */
		if (stop == STOP_SYSTEM_CALL && now.rip == loan->stub.created &&
		    (int64_t)now.rax != -ENOSYS) {
			if (!loan->errand->is_loaded)
				supply_library(loan, (int)now.rax);
			request = loan->frame.end_signal ? PTRACE_CONT : PTRACE_SYSCALL;
		}
	}
}

static void read_outcome(struct loan *loan)
{
	remote_process_read(loan->process, loan->frame_address, &loan->frame, sizeof loan->frame);
	if (!*loan->message)
		(void)!pread(loan->process->memory, loan->message, sizeof loan->message - 1,
			     (off_t)loan->frame.message);
}

/*
 * The stub could finish alone. But from the kind of stop at which we found the thread, the kernel
 * itself decides between a restart and EINTR, and puts a stopped process's thread back to sleep.
 */
static enum stop_result give_back(struct loan *loan)
{
	struct stopped_thread *thread = loan->thread;

	read_outcome(loan);
	ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);

	enum stop_result stop = stopped_thread_resume(thread, PTRACE_CONT, loan->deadline);

	if (stop != STOP_TRAP)
		return stop;
	ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof loan->frame.own_mask, &loan->frame.own_mask);
	ptrace(PTRACE_SETREGS, thread->tid, NULL, &thread->registers);
	return stop;
}

static enum borrow_result judge_result(const struct loan *loan, GError **error)
{
	int64_t result = loan->frame.result;

	if (result == 0)
		return BORROW_DONE;
	if (result == EAGAIN)
		return BORROW_AGAIN;
	if (result == STUB_NOT_LOADED) {
		g_set_error_literal(error, WEFT_ERROR, ERROR_FAILED, loan->message);
		return BORROW_NOT_LOADED;
	}
	g_set_error(error, WEFT_ERROR, ERROR_FAILED, "weft's library could not start in it: %s",
		    g_strerror((int)result));
	return BORROW_FAILED;
}

enum borrow_result borrow_thread(struct stopped_thread *thread, const RemoteProcess *process,
				 const struct glibc *glibc, const struct errand *errand,
				 GError **error)
{
	struct loan loan = { thread, process, errand,
			     .deadline = clock_monotonic_ns() + BORROW_LIMIT_S * NS_PER_S };

	if (!stub_install(process, glibc, &loan.stub)) {
		stopped_thread_release(thread);
		g_set_error(error, WEFT_ERROR, ERROR_FAILED,
			    "weft found no place in it for the code that loads its library");
		return BORROW_FAILED;
	}
	if (!divert(&loan, glibc)) {
		stopped_thread_release(thread);
		return BORROW_AGAIN;
	}

	enum stop_result stop = follow_stub(&loan);

	if (stop == STOP_SYSTEM_CALL)
		stop = give_back(&loan);
	stopped_thread_release(thread);
	if (stop != STOP_LATE)
		return stop == STOP_GONE ? BORROW_AGAIN : judge_result(&loan, error);
	g_set_error(
		error, WEFT_ERROR, ERROR_FAILED,
		"its thread %d has not finished loading weft's library after %d s, and will go back to the program when it has",
		thread->tid, BORROW_LIMIT_S);
	return BORROW_FAILED;
}
