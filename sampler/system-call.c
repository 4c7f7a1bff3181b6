#include "sampler/system-call.h"

#include <linux/futex.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "os/descriptor.h"
#include "os/pidfd.h"
#include "weft/wakers.h"

/* What a contended lock holds, in glibc and in libgomp. */
#define FUTEX_CONTENDED 2
#define FUTEX_CONTENDED_IN_LIBGOMP (-1)

#define POLLED_DESCRIPTORS_MAX (1 << 20)

enum operand {
	NO_OPERAND,
	DESCRIPTOR, /* It is the first argument. */
	PATH,       /* It is the first argument. */
	SECOND_PATH,
	CHILD, /* The first argument is a pid. */
};

/* With this kind, the descriptor decides. */
#define BY_DESCRIPTOR LOCK_KINDS

/* clang-format off */
#define CALL(name, kind, operand) { SYS_##name, kind, operand }
static const struct system_call {
	int number;
	uint8_t kind;
	uint8_t operand;
} system_calls[] = {
#define IO(name) CALL(name, BY_DESCRIPTOR, DESCRIPTOR)
	IO(read), IO(readv), IO(pread64), IO(preadv), IO(preadv2), IO(write), IO(writev),
	IO(pwrite64), IO(pwritev), IO(pwritev2), IO(sendfile), IO(splice), IO(tee), IO(vmsplice),
	IO(copy_file_range), IO(ioctl), IO(getdents64), IO(ftruncate), IO(fallocate), IO(fstat),
	IO(readahead), IO(accept), IO(accept4), IO(connect), IO(recvfrom), IO(recvmsg),
	IO(recvmmsg), IO(sendto), IO(sendmsg), IO(sendmmsg),
#define AT(name) CALL(name, WAIT_FILE, SECOND_PATH)
	AT(openat), AT(newfstatat), AT(statx), AT(faccessat), AT(unlinkat), AT(mkdirat),
	AT(renameat), AT(renameat2), AT(readlinkat), AT(linkat),
	CALL(truncate, WAIT_FILE, PATH), CALL(statfs, WAIT_FILE, PATH),
	CALL(close, WAIT_FILE, NO_OPERAND), CALL(io_getevents, WAIT_FILE, NO_OPERAND),
	CALL(fsync, WAIT_FSYNC, DESCRIPTOR), CALL(fdatasync, WAIT_FSYNC, DESCRIPTOR),
	CALL(sync_file_range, WAIT_FSYNC, DESCRIPTOR), CALL(syncfs, WAIT_FSYNC, DESCRIPTOR),
	CALL(sync, WAIT_FSYNC, NO_OPERAND), CALL(msync, WAIT_FSYNC, NO_OPERAND),
	CALL(flock, LOCK_FILE, DESCRIPTOR), CALL(fcntl, LOCK_FILE, DESCRIPTOR),
	CALL(ppoll, WAIT_POLL, NO_OPERAND), CALL(pselect6, WAIT_POLL, NO_OPERAND),
	CALL(epoll_pwait, WAIT_POLL, NO_OPERAND), CALL(io_uring_enter, WAIT_POLL, NO_OPERAND),
	CALL(nanosleep, WAIT_SLEEP, NO_OPERAND), CALL(clock_nanosleep, WAIT_SLEEP, NO_OPERAND),
	CALL(wait4, WAIT_CHILD, CHILD), CALL(waitid, WAIT_CHILD, NO_OPERAND),
	CALL(clone, WAIT_CHILD, NO_OPERAND), CALL(clone3, WAIT_CHILD, NO_OPERAND),
	CALL(rt_sigsuspend, WAIT_SIGNAL, NO_OPERAND), CALL(rt_sigtimedwait, WAIT_SIGNAL, NO_OPERAND),
	CALL(msgrcv, WAIT_IPC, NO_OPERAND), CALL(msgsnd, WAIT_IPC, NO_OPERAND),
	CALL(semop, WAIT_IPC, NO_OPERAND), CALL(semtimedop, WAIT_IPC, NO_OPERAND),
	CALL(mq_timedsend, WAIT_IPC, DESCRIPTOR), CALL(mq_timedreceive, WAIT_IPC, DESCRIPTOR),
#ifdef SYS_epoll_pwait2
	CALL(epoll_pwait2, WAIT_POLL, NO_OPERAND),
#endif
#ifdef __x86_64__
	CALL(open, WAIT_FILE, PATH), CALL(creat, WAIT_FILE, PATH), CALL(stat, WAIT_FILE, PATH),
	CALL(lstat, WAIT_FILE, PATH), CALL(access, WAIT_FILE, PATH), CALL(unlink, WAIT_FILE, PATH),
	CALL(rename, WAIT_FILE, PATH), CALL(mkdir, WAIT_FILE, PATH), CALL(rmdir, WAIT_FILE, PATH),
	CALL(poll, WAIT_POLL, NO_OPERAND), CALL(select, WAIT_POLL, NO_OPERAND),
	CALL(epoll_wait, WAIT_POLL, NO_OPERAND), CALL(vfork, WAIT_CHILD, NO_OPERAND),
	CALL(pause, WAIT_SIGNAL, NO_OPERAND),
#endif
};
/* clang-format on */

/* A name that is too long keeps its end, which says most about a path. */
static void set_object(struct thread_sample *sample, const char *name)
{
	size_t length = strlen(name);
	size_t excess = length - MIN(length, sizeof sample->object - 1);

	g_strlcpy(sample->object, name + excess, sizeof sample->object);
	if (excess)
		memcpy(sample->object, "...", 3);
}

/* A listening socket has no peer, and is named by its own address. */
static void name_socket(pid_t pid, int number, struct thread_sample *sample)
{
	g_auto(Descriptor) process = pidfd_of(pid);
	g_auto(Descriptor) copy =
		process < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, process, number, 0);
	struct sockaddr_storage address = { 0 };
	socklen_t size = sizeof address;
	char host[NI_MAXHOST], port[NI_MAXSERV];

	if ((getpeername(copy, (struct sockaddr *)&address, &size) == 0 ||
	     (sample->kind == WAIT_SOCKET && errno == ENOTCONN &&
	      getsockname(copy, (struct sockaddr *)&address, &size) == 0)) &&
	    (address.ss_family == AF_INET || address.ss_family == AF_INET6) &&
	    getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
			NI_NUMERICHOST | NI_NUMERICSERV) == 0)
		g_snprintf(sample->object, sizeof sample->object,
			   address.ss_family == AF_INET ? "%s:%s" : "[%s]:%s", host, port);
}

static enum lock_kind kind_of_file(int tasks, const char *link, const char *name)
{
	static const struct {
		const char *prefix;
		enum lock_kind kind;
	} kinds[] = {
		{ "pipe:", WAIT_PIPE },
		{ "socket:", WAIT_SOCKET },
		{ "anon_inode:[eventfd]", WAIT_PIPE },
		{ "anon_inode:[signalfd]", WAIT_SIGNAL },
		{ "anon_inode:[timerfd]", WAIT_SLEEP },
		{ "anon_inode:", WAIT_DEVICE },
	};
	struct statx status;

	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		if (g_str_has_prefix(name, kinds[i].prefix))
			return kinds[i].kind;
	}
	/* The flag keeps a network file system from asking its server, which may be what hangs. */
	if (statx(tasks, link, AT_STATX_DONT_SYNC, STATX_TYPE, &status) != 0)
		return WAIT_FILE;
	return S_ISFIFO(status.stx_mode)  ? WAIT_PIPE
	       : S_ISCHR(status.stx_mode) ? WAIT_DEVICE
					  : WAIT_FILE;
}

/* stdio waits in read() or write(). Returns 0 for any other call. */
static uint64_t key_of_other_end(const struct blocked_thread *thread, const char *link)
{
	bool reads = thread->position->number == SYS_read;
	struct statx status;

	if ((!reads && thread->position->number != SYS_write) ||
	    statx(thread->tasks, link, AT_STATX_DONT_SYNC, STATX_INO, &status) != 0)
		return 0;
	return waker_key_of_file(makedev(status.stx_dev_major, status.stx_dev_minor),
				 status.stx_ino) |
	       (reads ? DIRECTION_WRITE : DIRECTION_READ);
}

static void describe_descriptor(const struct blocked_thread *thread, struct thread_sample *sample)
{
	int number = (int)thread->position->arguments[0];
	g_autofree char *link = g_strdup_printf("%d/fd/%d", thread->tid, number);
	char name[PATH_MAX] = "";

	if (readlinkat(thread->tasks, link, name, sizeof name - 1) > 0)
		set_object(sample, name);
	if (sample->kind == BY_DESCRIPTOR)
		sample->kind = kind_of_file(thread->tasks, link, name);
	if (sample->kind == WAIT_PIPE)
		sample->waker_key = key_of_other_end(thread, link);
	if (sample->kind == WAIT_SOCKET && thread->lending_pid &&
	    thread->position->number != SYS_connect)
		name_socket(thread->lending_pid, number, sample);
}

static void describe_path(int memory, uint64_t address, struct thread_sample *sample)
{
	char path[PATH_MAX] = "";

	/* The read may end early, at the end of a mapping. */
	if (pread(memory, path, sizeof path - 1, (off_t)address) > 0)
		set_object(sample, path);
}

/* Only the code that made the call, and the value that it expects, hint at what the futex is. */
static enum lock_kind kind_of_futex(const struct blocked_thread *thread)
{
	int operation = (int)thread->position->arguments[1] & FUTEX_CMD_MASK;
	int expected = (int)thread->position->arguments[2];

	if (operation == FUTEX_LOCK_PI)
		return WAIT_INTERNAL_LOCK;
	if (operation != FUTEX_WAIT || !thread->module)
		return WAIT_FUTEX;
	if (thread->module->role == CODE_OPENMP)
		return expected == FUTEX_CONTENDED_IN_LIBGOMP ? WAIT_INTERNAL_LOCK : WAIT_EVENT;
	return thread->module->role == CODE_GLIBC && expected == FUTEX_CONTENDED
		       ? WAIT_INTERNAL_LOCK
		       : WAIT_FUTEX;
}

static const struct system_call *find_call(int64_t number)
{
	for (size_t i = 0; i < G_N_ELEMENTS(system_calls); i++) {
		if (system_calls[i].number == number)
			return &system_calls[i];
	}
	return NULL;
}

/*
 * After a stop, as when weft attaches, the kernel goes on with a timed wait under another number.
 * The arguments are still those of futex(), poll() or a sleep.
 */
static int64_t find_restarted_call(const struct blocked_thread *thread)
{
	const uint64_t *arguments = thread->position->arguments;
	int operation = (int)arguments[1] & FUTEX_CMD_MASK;
	uint32_t word;

	if ((operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) &&
	    pread(thread->memory, &word, sizeof word, (off_t)arguments[0]) == sizeof word &&
	    word == (uint32_t)arguments[2] && arguments[3])
		return SYS_futex;
	return arguments[1] && arguments[1] <= POLLED_DESCRIPTORS_MAX ? SYS_ppoll : SYS_nanosleep;
}

void system_call_describe(const struct blocked_thread *thread, struct thread_sample *sample)
{
	const struct blocked_position *position = thread->position;
	int64_t number = position->number == SYS_restart_syscall ? find_restarted_call(thread)
								 : position->number;
	const struct system_call *call = find_call(number);

	if (position->number < 0) {
		sample->kind = WAIT_PAGE_FAULT;
	} else if (number == SYS_futex) {
		sample->kind = kind_of_futex(thread);
	} else if (!call) {
		sample->kind = WAIT_SYSTEM_CALL;
		g_snprintf(sample->object, sizeof sample->object, "system call %" G_GINT64_FORMAT,
			   position->number);
	} else {
		sample->kind = call->kind;
		if (call->operand == DESCRIPTOR)
			describe_descriptor(thread, sample);
		else if (call->operand == PATH || call->operand == SECOND_PATH)
			describe_path(thread->memory,
				      position->arguments[call->operand == SECOND_PATH], sample);
		else if (call->operand == CHILD && (pid_t)position->arguments[0] > 0)
			g_snprintf(sample->object, sizeof sample->object, "child %d",
				   (pid_t)position->arguments[0]);
	}
}
