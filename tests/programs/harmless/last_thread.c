// Ends a child's last thread in every way. The child must exit with 0, after running its exit
// handler on that thread and flushing stdio. The exit system call does neither, and has a status.
// allocates: 70001 x 7
#include "harmless.h"

#include <aio.h>
#include <stdbool.h>
#include <threads.h>

static pthread_t first_thread;
static pthread_t last_thread;
static FILE *exit_output;

static void check_last_thread(void)
{
	leave_mark(70001);
	fputs(pthread_equal(pthread_self(), last_thread) ? "bye" : "wrong thread", exit_output);
}

static bool first_thread_has_ended(void)
{
	char status[256] = "";
	int file = open("/proc/self/stat", O_RDONLY);

	CHECK(read(file, status, sizeof status - 1) > 0 && close(file) == 0);
	return strstr(status, ") Z ") != NULL;
}

// On glibc 2.43, joining the first thread of a forked child never returns, even untraced.
static void outlive_first_thread(void)
{
	while (!first_thread_has_ended())
		usleep(1000);
	last_thread = pthread_self();
}

static void *be_cancelled(void *unused)
{
	outlive_first_thread();
	pthread_cancel(pthread_self());
	pthread_testcancel();
	abort();
	return unused;
}

static int outlive_and_return(void *unused)
{
	(void)unused;
	outlive_first_thread();
	return 5;
}

static void *exit_raw(void *unused)
{
	outlive_first_thread();
	syscall(SYS_exit, 0);
	return unused;
}

// Either this thread or glibc's helper may be the last, so the handler does not check which.
static void check_not_early(void)
{
	leave_mark(70001);
	fputs(last_thread ? "bye" : "too early", exit_output);
}

static void on_written(union sigval unused)
{
	(void)unused;
	outlive_first_thread();
}

// glibc starts the threads for this without calling pthread_create by its name.
static void write_in_background(void)
{
	static struct aiocb request = { .aio_buf = "",
					.aio_nbytes = 1,
					.aio_sigevent = { .sigev_notify = SIGEV_THREAD,
							  .sigev_notify_function = on_written } };

	aio_init(&(struct aioinit){ .aio_threads = 1, .aio_num = 1, .aio_idle_time = -1 });
	request.aio_fildes = memfd_create("data", 0);
	CHECK(aio_write(&request) == 0);
}

enum method {
	RETURN,
	PTHREAD_EXIT,
	THRD_EXIT,
	CANCEL_SELF,
	CANCEL_LATER,
	C11_THREAD,
	GLIBC_THREAD,
	RAW_EXIT,
	RAW_EXIT_LATER,
	RAW_EXIT_FIRST,
	METHODS
};

// Runs in the child's only thread. That thread ends when this returns.
static void end_by(enum method method)
{
	pthread_t thread;
	thrd_t c11_thread;

	first_thread = pthread_self();
	last_thread = method <= CANCEL_SELF ? first_thread : 0;
	CHECK(atexit(method == GLIBC_THREAD ? check_not_early : check_last_thread) == 0);
	if (method == PTHREAD_EXIT)
		pthread_exit(NULL);
	if (method == THRD_EXIT)
		thrd_exit(5);
	if (method == CANCEL_SELF && pthread_cancel(first_thread) == 0)
		pause();
	if (method == CANCEL_LATER)
		CHECK(pthread_create(&thread, NULL, be_cancelled, NULL) == 0);
	if (method == C11_THREAD)
		CHECK(thrd_create(&c11_thread, outlive_and_return, NULL) == thrd_success);
	if (method == GLIBC_THREAD)
		write_in_background();
	if (method == RAW_EXIT)
		syscall(SYS_exit, 7);
	if (method == RAW_EXIT_LATER)
		CHECK(pthread_create(&thread, NULL, exit_raw, NULL) == 0);
	if (method == RAW_EXIT_FIRST && thrd_create(&c11_thread, outlive_and_return, NULL) == 0)
		syscall(SYS_exit, 0);
}

static void *try_method(void *method_pointer)
{
	enum method method = *(enum method *)method_pointer;
	char text[32] = "";
	int ends[2];

	CHECK(pipe(ends) == 0);

	pid_t child = fork();

	if (child == 0) {
		exit_output = fdopen(ends[1], "w");
		end_by(method);
		return NULL;
	}
	close(ends[1]);
	expect_exit(child, method == RAW_EXIT ? 7 : 0);
	CHECK(read(ends[0], text, sizeof text - 1) >= 0 && close(ends[0]) == 0);
	if (strcmp(text, method < RAW_EXIT ? "bye" : "") != 0)
		errx(1, "method %d wrote '%s'", method, text);
	return NULL;
}

int main(void)
{
	for (enum method method = 0; method < METHODS; method++) {
		pthread_t thread;

		CHECK(pthread_create(&thread, NULL, try_method, &method) == 0);
		CHECK(pthread_join(thread, NULL) == 0);
	}
	puts("ok");
}
