/*
 * borrowed CASE: repeats the case until the file "stop" exists, and fails if anything is not as it
 * would be without weft. No case retries a call. It makes the file CASE.ready first.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/uio.h>

#include "cases.h"

#define WAIT_MS 4
#define TRANSFER_SIZE (1 << 20)

/* It is set wherever the thread must not be borrowed. The unit test's library looks at it. */
volatile int borrowed_is_unsafe;

static const struct timespec wait_time = { .tv_nsec = WAIT_MS * 1000000 };

static long long now_us(void)
{
	struct timespec time = in_ms(CLOCK_MONOTONIC, 0);

	return time.tv_sec * 1000000LL + time.tv_nsec / 1000;
}

#define CHECK_TIMES_OUT(condition)                         \
	do {                                               \
		long long began = now_us();                \
                                                           \
		CHECK(condition);                          \
		CHECK(now_us() - began >= WAIT_MS * 1000); \
	} while (0)

/* The kernel restarts these by itself, as long as it is not made to forget how. */
static void restarted_calls(void)
{
	static int word;
	struct timeval limit = { .tv_usec = WAIT_MS * 1000 };

	CHECK_TIMES_OUT(nanosleep(&wait_time, NULL) == 0);
	CHECK_TIMES_OUT(poll(NULL, 0, WAIT_MS) == 0);
	CHECK_TIMES_OUT(select(0, NULL, NULL, NULL, &limit) == 0);
	CHECK_TIMES_OUT(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &wait_time) < 0 &&
			errno == ETIMEDOUT);
}

/* A ptrace stop makes these fail with EINTR. */
static void failing_calls(void)
{
	int poller = epoll_create1(0), ends[2];
	struct timeval limit = { .tv_usec = 3 * WAIT_MS * 1000 }; /* It is counted in ticks. */
	struct epoll_event event;
	sigset_t mask, after;

	sigemptyset(&mask);
	sigaddset(&mask, SIGUSR2);
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	CHECK(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0);
	CHECK_TIMES_OUT(epoll_wait(poller, &event, 1, WAIT_MS) == 0);
	CHECK_TIMES_OUT(epoll_pwait(poller, &event, 1, WAIT_MS, &mask) == 0);
	CHECK(sigprocmask(SIG_BLOCK, NULL, &after) == 0 && !sigismember(&after, SIGUSR2) &&
	      !sigismember(&after, SIGTERM));
	CHECK_TIMES_OUT(sigtimedwait(&mask, NULL, &wait_time) < 0 && errno == EAGAIN);
	CHECK(recv(ends[0], &event, 1, 0) < 0 && errno == EAGAIN);
	close(ends[0]);
	close(ends[1]);
	close(poller);
}

static void long_epoll(void)
{
	struct epoll_event event;

	CHECK(epoll_wait(epoll_create1(0), &event, 1, 600000) == 0);
}

static void long_futex(void)
{
	static int word;

	CHECK(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){ 600, 0 }) < 0 &&
	      errno == ETIMEDOUT);
}

static void long_poll(void)
{
	CHECK(poll(&(struct pollfd){ .fd = -1 }, 1, 600000) == 0);
}

static void long_sleep(void)
{
	CHECK(sleep(600) == 0);
}

static void long_sigtimedwait(void)
{
	static const struct timespec limit = { .tv_sec = 600 };
	sigset_t none;

	sigemptyset(&none);
	CHECK(sigtimedwait(&none, NULL, &limit) < 0 && errno == EAGAIN);
}

static void do_nothing(int signal)
{
	(void)signal;
}

/* Ends once a signal has interrupted the call. */
static void interrupted(void)
{
	struct epoll_event event;

	signal(SIGUSR1, do_nothing);
	CHECK(epoll_wait(epoll_create1(0), &event, 1, -1) < 0 && errno == EINTR);
	exit(0);
}

/* Spins with known values in the registers, the flags, the red zone, errno and dlerror(). */
static void computing(void)
{
	CHECK(!dlsym(RTLD_DEFAULT, "no_such_symbol"));
	errno = ENOLINK;
#ifdef __x86_64__
	unsigned long wrong;

	__asm__ volatile(
		".irp r, rdx, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15\n"
		"mov $7, %%\\r\n"
		".endr\n"
		"movq %%rdx, %%xmm0; movq %%rdx, %%xmm15; fld1\n"
		"mov %%rdx, -8(%%rsp); mov %%rdx, -128(%%rsp)\n"
		"mov $3000000, %%ecx; stc\n"
		"1: dec %%ecx; jnz 1b\n"
		"sbb %%rax, %%rax; inc %%rax\n"
		".irp r, %%rdx, %%rsi, %%rdi, %%r8, %%r9, %%r10, %%r11, %%r12, %%r13, %%r14, %%r15, -8(%%rsp), -128(%%rsp)\n"
		"xorq $7, \\r; or \\r, %%rax\n"
		".endr\n"
		".irp r, xmm0, xmm15\n"
		"movq %%\\r, %%rdx; xor $7, %%rdx; or %%rdx, %%rax\n"
		".endr\n"
		"fistpq -8(%%rsp); decq -8(%%rsp); or -8(%%rsp), %%rax"
		: "=a"(wrong)
		:
		: "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
		  "xmm0", "xmm15", "memory");
	CHECK(wrong == 0);
#endif
	CHECK(errno == ENOLINK);

	const char *message = dlerror();

	CHECK(message && strstr(message, "no_such_symbol"));
}

static void allocating(void)
{
	static unsigned char *blocks[256];

	for (unsigned i = 0; i < 20000; i++) {
		unsigned slot = i * 37 % LENGTH(blocks), size = 16 + i * 101 % 3000;

		for (unsigned at = 0; blocks[slot] && at < 16; at++)
			CHECK(((volatile unsigned char *)blocks[slot])[at] == slot);
		free(blocks[slot]);
		CHECK(blocks[slot] = malloc(size));
		memset(blocks[slot], (int)slot, 16);
	}
}

/*
 * On a busy machine, weft may never catch this thread outside the dynamic linker while it runs. So
 * it rests once a second.
 */
static void loading(void)
{
	static long long rested_us;
	void *library = dlopen("libm.so.6", RTLD_NOW);
	double (*root)(double) = library ? dlsym(library, "sqrt") : NULL;

	CHECK(root && root(49) == 7 && dlclose(library) == 0);
	for (volatile int i = 0; i < 20000; i++)
		continue;
	rested_us = rested_us ?: now_us();
	if (now_us() - rested_us > 1000000) {
		sleep_ms(100);
		rested_us = now_us();
	}
}

static void sleep_unsafely(void)
{
	borrowed_is_unsafe++;
	poll(NULL, 0, 1);
	borrowed_is_unsafe--;
}

static void forking(void)
{
	static bool is_prepared;

	if (!is_prepared)
		is_prepared = pthread_atfork(sleep_unsafely, sleep_unsafely, NULL) == 0;

	pid_t child = fork();

	if (child == 0) {
		allocating();
		_exit(0);
	}
	reap(child);
}

static void fail_on_signal(int signal)
{
	_exit(signal);
}

/* This leaves weft no signal that it could send without being noticed. */
static void catching(void)
{
	signal(SIGWINCH, fail_on_signal);
	signal(SIGURG, fail_on_signal);
	restarted_calls();
}

static void on_alarm(int signal)
{
	int saved_errno = errno;

	(void)signal;
	sleep_unsafely();
	errno = saved_errno;
}

/* The handler sleeps, and has most often interrupted malloc() or free(). */
static void handling(void)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm, .sa_flags = SA_RESTART },
		  NULL);
	ualarm(500, 0);
	allocating();
}

static void stay_in_handler(int signal)
{
	(void)signal;
	borrowed_is_unsafe++;
	touch("in-handler");
	while (access("stop", F_OK) != 0)
		usleep(100000);
	borrowed_is_unsafe--;
}

static void never_safe(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = stay_in_handler }, NULL);
	raise(SIGUSR1);
}

static void *await_stop(void *unused)
{
	await_file("stop");
	return unused;
}

/* The main thread ends, and the process lives on. */
static void orphaned(void)
{
	start(await_stop, NULL);
	pthread_exit(NULL);
}

static char sent[TRANSFER_SIZE], received[TRANSFER_SIZE];

/* Each side is blocked in the middle of a transfer for most of the time. */
static void transfer(void (*send_all)(int), void (*receive_all)(int))
{
	int ends[2];

	for (size_t i = 0; i < TRANSFER_SIZE; i++)
		sent[i] = (char)(i % 251);
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	CHECK(setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &(int){ 8192 }, sizeof(int)) == 0);

	pid_t child = fork();

	if (child == 0 && !send_all)
		for (size_t at = 0; at < TRANSFER_SIZE; at += 4096)
			CHECK(write(ends[1], sent + at, 4096) == 4096);
	if (child == 0 && !receive_all)
		CHECK(recv(ends[0], received, TRANSFER_SIZE, MSG_WAITALL) == TRANSFER_SIZE);
	if (child == 0)
		_exit(!receive_all && memcmp(sent, received, TRANSFER_SIZE) != 0);
	if (send_all) {
		send_all(ends[1]);
	} else {
		memset(received, 0, TRANSFER_SIZE);
		receive_all(ends[0]);
		CHECK(memcmp(sent, received, TRANSFER_SIZE) == 0);
	}
	reap(child);
	close(ends[0]);
	close(ends[1]);
}

static struct iovec parts[] = { { sent, 100000 }, { sent + 100000, TRANSFER_SIZE - 100000 } };

static void by_write(int socket)
{
	CHECK(write(socket, sent, TRANSFER_SIZE) == TRANSFER_SIZE);
}

static void by_writev(int socket)
{
	CHECK(writev(socket, parts, LENGTH(parts)) == TRANSFER_SIZE);
}

static void by_sendmsg(int socket)
{
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = LENGTH(parts) };

	CHECK(sendmsg(socket, &message, 0) == TRANSFER_SIZE);
}

static void by_recv(int socket)
{
	CHECK(recv(socket, received, TRANSFER_SIZE, MSG_WAITALL) == TRANSFER_SIZE);
}

static void transferring(void)
{
	int zero = open("/dev/zero", O_RDONLY);

	transfer(by_write, NULL);
	transfer(by_writev, NULL);
	transfer(by_sendmsg, NULL);
	transfer(NULL, by_recv);
	CHECK(read(zero, received, TRANSFER_SIZE) == TRANSFER_SIZE);
	close(zero);
}

static pthread_mutex_t the_lock = PTHREAD_MUTEX_INITIALIZER;

static KEEP void hold_the_lock(void)
{
	pthread_mutex_lock(&the_lock);

	pthread_t waiter = keep_waiting(&the_lock, 10);

	pthread_mutex_unlock(&the_lock);
	join(waiter);
}

/* Makes the file "served" after each wait. */
static void contending(void)
{
	hold_the_lock();
	touch("served");
}

#ifdef OWN_ALLOCATOR
void *__libc_malloc(size_t size);

KEEP void *malloc(size_t size)
{
	sleep_unsafely();
	return __libc_malloc(size);
}
#endif

static void allocating_slowly(void)
{
	void *volatile block = malloc(1);

	free(block);
	sleep_ms(1);
}

int main(int argc, char **argv)
{
	const struct test_case cases[] = {
		CASE(allocating),   CASE(allocating_slowly), CASE(catching),
		CASE(computing),    CASE(contending),        CASE(failing_calls),
		CASE(forking),      CASE(handling),          CASE(interrupted),
		CASE(loading),      CASE(long_epoll),        CASE(long_futex),
		CASE(long_poll),    CASE(long_sleep),        CASE(long_sigtimedwait),
		CASE(never_safe),   CASE(orphaned),          CASE(restarted_calls),
		CASE(transferring),
	};
	char ready[64];

	CHECK(argc == 2);
	/* With Yama, weft could not attach otherwise. */
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	snprintf(ready, sizeof ready, "%s.ready", argv[1]);
	touch(ready);
	while (access("stop", F_OK) != 0)
		run_cases(cases, LENGTH(cases), argv);
	return 0;
}
