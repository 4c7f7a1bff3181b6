/*
 * Usage: blocking-calls. Waits in each kind of blocking call, in a thread and a function of its
 * own. Another thread or process ends each wait, after the kernel has shown the waiter asleep.
 *
 * It prints a JSON object for each case: what weft should find, and the time by its own clocks.
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <limits.h>
#include <mqueue.h>
#include <poll.h>
#include <pty.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/msg.h>
#include <sys/param.h>
#include <sys/sem.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "cases.h"

/* The test after the call keeps it from being a tail call, which would leave no frame. */
#define WAITER(name, condition)         \
	static NOINLINE void name(void) \
	{                               \
		CHECK(condition);       \
	}

static const int delays_ms[] = { 2, 8, 40 };

/* The waiter uses the first, and the waker the second. */
static int ends[2];
static int listener, epoll, ipc;
static struct sockaddr_storage address;
static socklen_t address_size;
static char object[PATH_MAX];
static char buffer[4096];
static volatile size_t one = 1; /* With _FORTIFY_SOURCE, only an unknown size is checked. */
static atomic_int waiter_tid, rounds_begun, rounds_woken, rounds_ended;
static pthread_t waiter;
static pid_t child;
static FILE *shell;
static sigjmp_buf escape;
static long long elapsed_ns, blocked_ns;

struct blocking_case {
	const char *name;
	void (*wait)(void);
	const char *kind;
	void (*open)(void);
	void (*before_round)(void);
	void (*wake)(void);
	enum {
		NOBODY,
		MAIN_THREAD,
		OTHER_PROCESS,
		SOME_CHILD
	} waker;
};

static long long now_ns(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void name_by_link(void)
{
	char path[32];

	snprintf(path, sizeof path, "/proc/self/fd/%d", ends[0]);
	CHECK(readlink(path, object, sizeof object - 1) > 0);
}

static void open_pipe(void)
{
	CHECK(pipe(ends) == 0);
	name_by_link();
}

static void open_full_pipe(void)
{
	int pair[2];

	CHECK(pipe(pair) == 0);
	ends[0] = pair[1];
	ends[1] = pair[0];
	for (int left = fcntl(ends[0], F_GETPIPE_SZ); left > 0; left -= sizeof buffer)
		CHECK(write(ends[0], buffer, sizeof buffer) == sizeof buffer);
	name_by_link();
}

/* Each of these three puts a pipe at a descriptor that weft knows as a device. */
static int open_known_device(void)
{
	int device = open("/dev/zero", O_RDONLY);

	CHECK(read(device, buffer, 1) == 1);
	return device;
}

static void open_after_fclose(void)
{
	int device = open_known_device();

	CHECK(fclose(fdopen(device, "r")) == 0);
	open_pipe();
	CHECK(ends[0] == device);
}

static void open_over_device(void)
{
	int device = open_known_device();

	open_pipe();
	CHECK(dup2(ends[0], device) == device && close(ends[0]) == 0);
	ends[0] = device;
}

/* glibc's other name for close() passes no wrapper. */
int __close(int descriptor);

static void open_after_unseen_close(void)
{
	int device = open_known_device();

	CHECK(__close(device) == 0);
	open_pipe();
	CHECK(ends[0] == device);
}

static void listen_at_address(void)
{
	listener = socket(address.ss_family, SOCK_STREAM, 0);
	CHECK(bind(listener, (void *)&address, address_size) == 0 && listen(listener, 8) == 0);
	CHECK(getsockname(listener, (void *)&address, &address_size) == 0);
}

static int connect_to_address(void)
{
	int client = socket(address.ss_family, SOCK_STREAM, 0);

	CHECK(connect(client, (void *)&address, address_size) == 0);
	return client;
}

static void open_tcp_listener(void)
{
	struct sockaddr_in *in = (void *)&address;

	*in = (struct sockaddr_in){ AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	address_size = sizeof *in;
	listen_at_address();
	sprintf(object, "127.0.0.1:%d", ntohs(in->sin_port));
}

static void open_tcp_client(void)
{
	open_tcp_listener();
	ends[0] = connect_to_address();
	ends[1] = accept(listener, NULL, NULL);
}

static void open_unix_server(void)
{
	*(struct sockaddr_un *)&address = (struct sockaddr_un){ AF_UNIX, "server.socket" };
	address_size = sizeof(struct sockaddr_un);
	unlink("server.socket");
	listen_at_address();
	ends[1] = connect_to_address();
	ends[0] = accept(listener, NULL, NULL);
	strcpy(object, "client of server.socket");
}

static void open_socket_pair(void)
{
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	name_by_link();
}

static void open_terminal(void)
{
	CHECK(openpty(&ends[1], &ends[0], NULL, NULL, NULL) == 0);
	name_by_link();
}

static void watch_end(void)
{
	epoll = epoll_create1(0);
	CHECK(epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0],
			&(struct epoll_event){ EPOLLIN | EPOLLET, { .ptr = buffer } }) == 0);
}

static void open_watched_eventfd(void)
{
	ends[0] = ends[1] = eventfd(0, 0);
	name_by_link();
	watch_end();
}

static void open_watched_tcp_client(void)
{
	open_tcp_client();
	watch_end();
}

static void open_fifo(void)
{
	unlink("fifo");
	CHECK(mkfifo("fifo", 0600) == 0 && realpath("fifo", object));
}

static void open_message_queue(void)
{
	CHECK((ipc = msgget(IPC_PRIVATE, 0600)) >= 0);
}

static void open_semaphore(void)
{
	CHECK((ipc = semget(IPC_PRIVATE, 1, 0600)) >= 0);
}

static void open_posix_queue(void)
{
	sprintf(object, "/weft-test-%lld", now_ns(CLOCK_REALTIME));
	ends[0] = mq_open(object, O_RDWR | O_CREAT, 0600,
			  &(struct mq_attr){ .mq_maxmsg = 1, .mq_msgsize = 8 });
	CHECK(ends[0] >= 0 && mq_unlink(object) == 0);
	name_by_link();
}

static char shell_command[32];

static void open_for_shell(void)
{
	CHECK(pipe(ends) == 0 && dup2(ends[0], 9) == 9);
	strcpy(shell_command, "read line <&9");
}

static void open_for_system(void)
{
	open_for_shell();
	strcpy(object, shell_command);
}

static void start_shell(void)
{
	CHECK((shell = popen(shell_command, "r")));
}

static void start_child(void)
{
	if ((child = fork()) == 0)
		_exit(read(ends[0], buffer, 1) != 1);
}

static void open_for_child(void)
{
	CHECK(pipe(ends) == 0);
}

static void jump_out(int number)
{
	siglongjmp(escape, number);
}

static void write_line(void)
{
	CHECK(write(ends[1], "\n", 1) == 1);
}

/* The test opens the gate once the collector has found out which sockets are a pair. */
static void write_to_paired(void)
{
	if (rounds_woken == LENGTH(delays_ms) - 1)
		pass_gate();
	write_line();
}

static void read_page(void)
{
	CHECK(read(ends[1], buffer, sizeof buffer) == sizeof buffer);
}

static void add_to_eventfd(void)
{
	CHECK(eventfd_write(ends[1], 1) == 0);
}

static void connect_once(void)
{
	CHECK(close(connect_to_address()) == 0);
}

static void open_fifo_to_write(void)
{
	CHECK(close(open("fifo", O_WRONLY)) == 0);
}

static void send_signal(void)
{
	CHECK(kill(getpid(), SIGUSR1) == 0);
}

static void interrupt(void)
{
	CHECK(pthread_kill(waiter, SIGUSR2) == 0);
}

static void send_message(void)
{
	CHECK(msgsnd(ipc, &(long){ 1 }, 0, 0) == 0);
}

static void post(void)
{
	CHECK(semop(ipc, &(struct sembuf){ .sem_op = 1 }, 1) == 0);
}

static void send_posix_message(void)
{
	CHECK(mq_send(ends[0], "", 1, 0) == 0);
}

static inline __attribute__((always_inline)) bool read_byte(void)
{
	return read(ends[0], buffer, one) == 1;
}

static struct pollfd polled[2];
static fd_set selected;
static sigset_t first_user_signal;
static struct epoll_event event;

/* Takes the byte that ended the last round, if there was one. */
static void prepare_sets(void)
{
	polled[0] = (struct pollfd){ .fd = -1 };
	polled[1] = (struct pollfd){ .fd = ends[0], .events = POLLIN };
	CHECK(rounds_begun == 0 || read_byte());
	FD_ZERO(&selected);
	FD_SET(ends[0], &selected);
}

WAITER(in_pipe_read, read_byte())
WAITER(in_full_pipe, write(ends[0], buffer, sizeof buffer) == sizeof buffer)
WAITER(in_closed_stream, read_byte())
WAITER(in_replaced, read_byte())
WAITER(in_closed_unseen, read_byte())
WAITER(in_tcp_recv, recv(ends[0], buffer, one, 0) == 1)
WAITER(in_unix_read, read_byte())
WAITER(in_pair_recvmsg,
       recvmsg(ends[0],
	       &(struct msghdr){ .msg_iov = &(struct iovec){ buffer, 1 }, .msg_iovlen = 1 },
	       0) == 1)
WAITER(in_accept, close(accept(listener, NULL, NULL)) == 0)
WAITER(in_terminal, read_byte())
WAITER(in_fifo_open, close(open("fifo", O_RDONLY)) == 0)
WAITER(in_poll, poll(polled, one + 1, -1) == 1)
WAITER(in_select, select(ends[0] + 1, &selected, NULL, NULL, NULL) == 1)
WAITER(in_epoll_eventfd, epoll_wait(epoll, &event, 1, -1) == 1)
WAITER(in_epoll_tcp, epoll_pwait(epoll, &event, 1, -1, NULL) == 1)
WAITER(in_usleep, usleep(1000 * delays_ms[rounds_ended]) == 0)
WAITER(in_empty_poll, poll(NULL, 0, delays_ms[rounds_ended]) == 0)
WAITER(in_waitpid, waitpid(child, NULL, 0) == child)
WAITER(in_system, system(shell_command) == 0)
WAITER(in_pclose, pclose(shell) == 0)
WAITER(in_sigwait, sigwaitinfo(&first_user_signal, NULL) == SIGUSR1)
WAITER(in_msgrcv, msgrcv(ipc, buffer, 8, 0, 0) == 0)
WAITER(in_semop, semop(ipc, &(struct sembuf){ .sem_op = -1 }, 1) == 0)
WAITER(in_mq_receive, mq_receive(ends[0], buffer, 8, NULL) == 1)

static NOINLINE void in_left_by_jump(void)
{
	if (!sigsetjmp(escape, true))
		CHECK(read_byte() && false);
}

#define BLOCKING_CASE(function, ...)             \
	{                                        \
#function, function, __VA_ARGS__ \
	}

static const struct blocking_case cases[] = {
	BLOCKING_CASE(in_pipe_read, "pipe", open_pipe, NULL, write_line, OTHER_PROCESS),
	BLOCKING_CASE(in_full_pipe, "pipe", open_full_pipe, NULL, read_page, OTHER_PROCESS),
	BLOCKING_CASE(in_closed_stream, "pipe", open_after_fclose, NULL, write_line, MAIN_THREAD),
	BLOCKING_CASE(in_replaced, "pipe", open_over_device, NULL, write_line, MAIN_THREAD),
	BLOCKING_CASE(in_closed_unseen, "pipe", open_after_unseen_close, NULL, write_line,
		      MAIN_THREAD),
	BLOCKING_CASE(in_tcp_recv, "socket", open_tcp_client, NULL, write_line, OTHER_PROCESS),
	BLOCKING_CASE(in_unix_read, "socket", open_unix_server, NULL, write_to_paired,
		      OTHER_PROCESS),
	BLOCKING_CASE(in_pair_recvmsg, "socket", open_socket_pair, NULL, write_line, OTHER_PROCESS),
	BLOCKING_CASE(in_accept, "socket", open_tcp_listener, NULL, connect_once, MAIN_THREAD),
	BLOCKING_CASE(in_terminal, "device", open_terminal, NULL, write_line, NOBODY),
	BLOCKING_CASE(in_fifo_open, "pipe", open_fifo, NULL, open_fifo_to_write, NOBODY),
	BLOCKING_CASE(in_poll, "poll", open_pipe, prepare_sets, write_line, MAIN_THREAD),
	BLOCKING_CASE(in_select, "poll", open_pipe, prepare_sets, write_line, MAIN_THREAD),
	BLOCKING_CASE(in_epoll_eventfd, "poll", open_watched_eventfd, NULL, add_to_eventfd,
		      OTHER_PROCESS),
	BLOCKING_CASE(in_epoll_tcp, "poll", open_watched_tcp_client, NULL, write_line, MAIN_THREAD),
	BLOCKING_CASE(in_usleep, "sleep", NULL, NULL, NULL, NOBODY),
	BLOCKING_CASE(in_empty_poll, "sleep", NULL, NULL, NULL, NOBODY),
	BLOCKING_CASE(in_waitpid, "child", open_for_child, start_child, write_line, SOME_CHILD),
	BLOCKING_CASE(in_system, "child", open_for_system, NULL, write_line, SOME_CHILD),
	BLOCKING_CASE(in_pclose, "child", open_for_shell, start_shell, write_line, SOME_CHILD),
	BLOCKING_CASE(in_sigwait, "signal", NULL, NULL, send_signal, MAIN_THREAD),
	BLOCKING_CASE(in_msgrcv, "ipc", open_message_queue, NULL, send_message, OTHER_PROCESS),
	BLOCKING_CASE(in_semop, "ipc", open_semaphore, NULL, post, OTHER_PROCESS),
	BLOCKING_CASE(in_mq_receive, "ipc", open_posix_queue, NULL, send_posix_message,
		      MAIN_THREAD),
	BLOCKING_CASE(in_left_by_jump, "pipe", open_pipe, NULL, interrupt, NOBODY),
};

/* Returns the time that the thread has been running or runnable. */
static long long awake_ns(FILE *counters)
{
	long long runnable;

	rewind(counters);
	CHECK(fscanf(counters, "%*s %lld", &runnable) == 1);
	return runnable + now_ns(CLOCK_THREAD_CPUTIME_ID);
}

static void *wait_rounds(void *data)
{
	const struct blocking_case *test = data;
	FILE *counters = fopen("/proc/thread-self/schedstat", "re");

	CHECK(counters && setvbuf(counters, NULL, _IONBF, 0) == 0);
	waiter_tid = gettid();

	/* This covers the time between the rounds too, as the counters that weft reads do. */
	long long awake = awake_ns(counters);
	long long delays_ns = 0;

	for (size_t round = 0; round < LENGTH(delays_ms); round++) {
		/* A FIFO that the waker still has open would end the next round too. */
		while (test->wake && rounds_woken < (int)round)
			usleep(500);
		if (test->before_round)
			test->before_round();

		long long began = now_ns(CLOCK_MONOTONIC);

		rounds_begun++;
		test->wait();
		elapsed_ns += now_ns(CLOCK_MONOTONIC) - began;
		delays_ns += delays_ms[round] * 1000000LL;
		rounds_ended++;
	}
	/* The counters miss a wake-up that a hypervisor holds back, which need not be blocked time.
	 */
	blocked_ns = MIN(elapsed_ns - (awake_ns(counters) - awake), delays_ns);
	fclose(counters);
	return NULL;
}

static bool is_waiter_asleep(void)
{
	char path[64];
	char state = 0;

	snprintf(path, sizeof path, "/proc/self/task/%d/stat", waiter_tid);

	FILE *file = fopen(path, "re");

	CHECK(file && fscanf(file, "%*[^)]) %c", &state) == 1);
	fclose(file);
	return state == 'S';
}

/* Returns the waker's pid, which is also its tid. */
static pid_t wake(const struct blocking_case *test)
{
	pid_t helper = test->waker == OTHER_PROCESS ? fork() : getpid();

	if (helper == 0 || helper == getpid())
		test->wake();
	if (helper == 0)
		_exit(0);
	if (helper != getpid())
		reap(helper);
	return helper;
}

static void run(const struct blocking_case *test)
{
	pid_t wakers[LENGTH(delays_ms)] = { 0 };

	memset(object, 0, sizeof object);
	elapsed_ns = blocked_ns = 0;
	rounds_begun = 0;
	rounds_woken = 0;
	rounds_ended = 0;
	if (test->open)
		test->open();
	waiter = start(wait_rounds, (void *)test);
	for (int round = 0; test->wake && round < (int)LENGTH(delays_ms); round++) {
		while (rounds_begun <= round || !is_waiter_asleep())
			usleep(500);
		sleep_ms(delays_ms[round]);
		wakers[round] = wake(test);
		rounds_woken++;
		if (test->waker == NOBODY || test->waker == SOME_CHILD)
			wakers[round] = test->waker == NOBODY ? 0 : -1;
		/* An asleep waiter must be in its next round, and not still in this one. */
		while (rounds_ended <= round)
			usleep(500);
	}
	CHECK(pthread_join(waiter, NULL) == 0);
	printf("{\"function\": \"%s\", \"kind\": \"%s\", \"object\": \"%s\", \"tid\": %d, "
	       "\"wakers\": [%d, %d, %d], \"elapsed\": %lld, \"blocked\": %lld}\n",
	       test->name, test->kind, object, waiter_tid, wakers[0], wakers[1], wakers[2],
	       elapsed_ns, blocked_ns);
	fflush(stdout);
	if (test->open == open_message_queue)
		CHECK(msgctl(ipc, IPC_RMID, NULL) == 0);
	if (test->open == open_semaphore)
		CHECK(semctl(ipc, 0, IPC_RMID) == 0);
	closefrom(3);
}

int main(void)
{
	sigemptyset(&first_user_signal);
	sigaddset(&first_user_signal, SIGUSR1);
	CHECK(pthread_sigmask(SIG_BLOCK, &first_user_signal, NULL) == 0);
	CHECK(signal(SIGUSR2, jump_out) != SIG_ERR);
	closefrom(3);
	for (size_t i = 0; i < LENGTH(cases); i++)
		run(&cases[i]);
}
