/*
 * Borrows the threads of tests/programs/borrowed.c, many times and with no LTTng session. That
 * program fails if it notices anything.
 */
#include "attach/injector.h"

#include <glib/gstdio.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "attach/stopped-thread.h"
#include "os/file-tree.h"
#include "sampler/proc-files.h"
#include "weft/clock.h"

#define ROUNDS 15
#define LONG_WAIT_MS 600000

#define WAIT_UNTIL(condition)                                                              \
	for (gint64 deadline = g_get_monotonic_time() + 60 * G_USEC_PER_SEC; !(condition); \
	     g_usleep(1000))                                                               \
	g_assert_cmpint(g_get_monotonic_time(), <, deadline)

struct victim {
	char *folder;
	RemoteProcess process;
};

static Library *library;

/* The injector is killed just before this many more ptrace requests have been made. */
static struct {
	unsigned requests_left;
	bool counts_from_diversion; /* Requests before the first PTRACE_SETREGS do not count. */
} death;

long __real_ptrace(enum __ptrace_request request, pid_t pid, void *address, void *data);
long __wrap_ptrace(enum __ptrace_request request, pid_t pid, void *address, void *data);

long __wrap_ptrace(enum __ptrace_request request, pid_t pid, void *address, void *data)
{
	if (death.requests_left && !death.counts_from_diversion && --death.requests_left == 0)
		kill(getpid(), SIGKILL);
	death.counts_from_diversion &= request != PTRACE_SETREGS;
	return __real_ptrace(request, pid, address, data);
}

static bool has_file(const struct victim *victim, const char *name)
{
	g_autofree char *path = g_build_filename(victim->folder, name, NULL);

	return g_file_test(path, G_FILE_TEST_EXISTS);
}

static void die_with_parent(void *unused G_GNUC_UNUSED)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static struct victim start_program(const char *program, const char *name)
{
	g_autofree char *relative =
		g_test_build_filename(G_TEST_BUILT, "../fixtures", program, NULL);
	g_autofree char *path = g_canonicalize_filename(relative, NULL);
	g_autofree char *ready = g_strconcat(name, ".ready", NULL);
	struct victim victim = { .folder = g_dir_make_tmp("weft-injector.XXXXXX", NULL) };
	GPid pid;

	g_assert_true(g_spawn_async(victim.folder, (char *[]){ path, (char *)name, NULL }, NULL,
				    G_SPAWN_DO_NOT_REAP_CHILD, die_with_parent, NULL, &pid, NULL));
	WAIT_UNTIL(has_file(&victim, ready));
	g_assert_true(remote_process_init(&victim.process, pid));
	return victim;
}

static struct victim start_case(const char *name)
{
	return start_program("borrowed", name);
}

/* @signal is the one that ends the program, or 0 if it ends by itself. */
static void finish(struct victim *victim, int signal)
{
	g_autofree char *stop = g_build_filename(victim->folder, "stop", NULL);
	int status = -1;

	close(g_creat(stop, 0600));
	kill(victim->process.pid, signal);
	WAIT_UNTIL(waitpid(victim->process.pid, &status, WNOHANG) > 0);
	g_assert_cmphex(status, ==, signal);
	remote_process_deinit(&victim->process);
	file_tree_remove(victim->folder);
	g_free(victim->folder);
}

static bool inject(const struct victim *victim, bool raises_signal, GError **error)
{
	const struct attach_request request = { ARENA_MAGIC, .handover = { raises_signal } };

	return injector_send(victim->process.pid, library, "/nowhere", &request, error) ==
	       INJECTION_DONE;
}

static void must_inject(const struct victim *victim)
{
	g_autoptr(GError) error = NULL;

	/* On a busy machine, weft may find a thread that loops over dlopen() never outside it. */
	for (int tries = 1; !inject(victim, false, &error); tries++) {
		if (tries == 5 || !strstr(error->message, "one was in the dynamic linker"))
			break;
		g_clear_error(&error);
	}
	g_assert_no_error(error);
}

static uint64_t count_calls(const struct victim *victim)
{
	g_auto(RemoteProcess) process = { 0 };
	uint64_t count = 0;

	g_assert_true(remote_process_init(&process, victim->process.pid));

	int module = remote_process_find_exporter(&process, "injected_calls");

	if (module >= 0)
		remote_process_read(
			&process, remote_process_symbol(&process, module, "injected_calls").address,
			&count, sizeof count);
	return count;
}

static bool is_in_call(const struct victim *victim, int number, struct blocked_position *position)
{
	return proc_files_read_position(victim->process.tasks, victim->process.pid, position) ==
		       POSITION_BLOCKED &&
	       position->number == number;
}

static void inject_repeatedly(struct victim victim)
{
	for (unsigned i = 0; i < ROUNDS; i++) {
		must_inject(&victim);
		g_usleep(g_test_rand_int_range(0, 3000));
	}
	g_assert_cmpuint(count_calls(&victim), ==, ROUNDS);
	finish(&victim, 0);
}

static void test_unharmed(const void *name)
{
	inject_repeatedly(start_case(name));
}

static void test_own_allocator(void)
{
	inject_repeatedly(start_program("borrowed-allocator", "allocating_slowly"));
}

static void test_never_safe(void)
{
	struct victim victim = start_case("never_safe");
	g_autoptr(GError) error = NULL;

	WAIT_UNTIL(has_file(&victim, "in-handler"));
	g_assert_false(inject(&victim, false, &error));
	g_assert_nonnull(strstr(error->message, "no thread was at a place"));
	g_assert_cmpuint(count_calls(&victim), ==, 0);
	finish(&victim, 0);
}

static uint64_t read_limit_ms(const struct victim *victim, int number)
{
	struct blocked_position position;
	struct timespec limit;

	WAIT_UNTIL(is_in_call(victim, number, &position));
	if (number == SYS_epoll_wait)
		return position.arguments[3];
	g_assert_true(
		remote_process_read(&victim->process, position.arguments[2], &limit, sizeof limit));
	return timespec_to_ns(limit) / NS_PER_MS;
}

/* Time that the hypervisor takes away is not counted, so only a tenth of the sleep must show. */
static void check_time_left(const char *name, int number)
{
	uint64_t began = clock_monotonic_ns(), limit_ms = LONG_WAIT_MS;
	struct victim victim = start_case(name);

	g_assert_cmpuint(read_limit_ms(&victim, number), ==, limit_ms);
	for (unsigned i = 0; i < 2; i++) {
		g_usleep(200000);
		must_inject(&victim);
		g_assert_cmpuint(read_limit_ms(&victim, number), <=, limit_ms - 20);
		limit_ms = read_limit_ms(&victim, number);
		g_assert_cmpuint(limit_ms + 1, >=,
				 LONG_WAIT_MS - (clock_monotonic_ns() - began) / NS_PER_MS);
	}
	finish(&victim, SIGTERM);
}

/* On one CPU, there is no doubt about the scheduler's clock. */
static void test_time_left(void)
{
	cpu_set_t all, one;

	sched_getaffinity(0, sizeof all, &all);
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof one, &one);
	check_time_left("long_epoll", SYS_epoll_wait);
	check_time_left("long_sigtimedwait", SYS_rt_sigtimedwait);
	sched_setaffinity(0, sizeof all, &all);
}

static void test_signal_interrupts(void)
{
	struct victim victim = start_case("interrupted");
	struct blocked_position position;

	WAIT_UNTIL(is_in_call(&victim, SYS_epoll_wait, &position));
	g_assert_true(inject(&victim, true, NULL));
	finish(&victim, 0);
}

static void test_signal_interrupts_without_tracer(void)
{
	struct victim victim = start_case("interrupted");
	struct blocked_position position;

	WAIT_UNTIL(is_in_call(&victim, SYS_epoll_wait, &position));
	must_inject(&victim);
	WAIT_UNTIL(is_in_call(&victim, SYS_epoll_wait, &position));
	death.counts_from_diversion = true;
	death.requests_left = 5;
	g_assert_false(inject(&victim, true, NULL));
	death.requests_left = 0;
	finish(&victim, 0);
}

static bool is_stopped(const struct victim *victim)
{
	struct task_status status;

	return proc_files_read_status(victim->process.tasks, victim->process.pid, &status) &&
	       status.state == 'T';
}

static void test_stays_stopped(void)
{
	struct victim victim = start_case("restarted_calls");
	struct blocked_position position;

	/* Nothing could be done if it were stopped between two calls, inside libc. */
	do {
		kill(victim.process.pid, SIGCONT);
		WAIT_UNTIL(is_in_call(&victim, SYS_poll, &position));
		kill(victim.process.pid, SIGSTOP);
		WAIT_UNTIL(is_stopped(&victim));
	} while (!is_in_call(&victim, SYS_poll, &position));
	for (unsigned i = 1; i <= 3; i++) {
		must_inject(&victim);
		WAIT_UNTIL(is_stopped(&victim));
		g_assert_cmpuint(count_calls(&victim), ==, i);
	}
	kill(victim.process.pid, SIGCONT);
	finish(&victim, 0);
}

/* This stops the thread without looking first, as if it had just begun the transfer. */
static void test_transfers(void)
{
	struct victim victim = start_case("transferring");
	struct stopped_thread thread;
	struct glibc glibc;
	unsigned continued = 0;

	g_assert_cmpint(glibc_find(&victim.process, &glibc), ==, GLIBC_FOUND);
	for (gint64 deadline = g_get_monotonic_time() + 60 * G_USEC_PER_SEC; continued < 100;) {
		g_assert_cmpint(g_get_monotonic_time(), <, deadline);
		g_assert_cmpint(waitpid(victim.process.pid, NULL, WNOHANG), ==, 0);
		if (stopped_thread_seize(&thread, &victim.process, &glibc, victim.process.pid) ==
		    STOP_TRAP) {
			/* The stub lies in no module. */
			continued +=
				module_list_find(&victim.process.modules, thread.registers.rip) < 0;
			stopped_thread_release(&thread);
		}
		g_usleep(g_test_rand_int_range(0, 1000));
	}
	finish(&victim, 0);
}

/* Returns false if the injector was done before it could be killed. */
static bool kill_injector(const struct victim *victim, const char *name, unsigned step)
{
	/* Between the stop and its repair, nothing can keep those calls from failing. */
	death.counts_from_diversion = !g_str_equal(name, "restarted_calls");
	death.requests_left = step;

	bool is_done = inject(victim, false, NULL);

	death.requests_left = 0;
	return !is_done;
}

static void test_killed(const void *name)
{
	struct victim victim = start_case(name);
	unsigned step = 1;

	must_inject(&victim);
	while (kill_injector(&victim, name, step))
		g_assert_cmpuint(++step, <, 1000);
	g_assert_cmpuint(step, >, 15);
	must_inject(&victim);
	finish(&victim, 0);
}

/* The first time is different, as the library is loaded. */
static void test_killed_while_loading(void)
{
	bool is_killed = true;

	for (unsigned step = 1; is_killed; step++) {
		struct victim victim = start_case("restarted_calls");

		is_killed = kill_injector(&victim, "restarted_calls", step);
		g_assert_true(is_killed || step > 15);
		must_inject(&victim);
		finish(&victim, 0);
	}
}

int main(int argc, char **argv)
{
	static const char *const unharmed[] = {
		"allocating", "computing", "failing_calls", "forking",
		"handling",   "loading",   "orphaned",      "restarted_calls",
	};
	static const char *const killed[] = { "catching", "computing", "failing_calls",
					      "restarted_calls" };
	sigset_t children;

	g_test_init(&argc, &argv, NULL);
	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	sigprocmask(SIG_BLOCK, &children, NULL);

	g_autofree char *file =
		g_test_build_filename(G_TEST_BUILT, "../fixtures/.libs/injected.so", NULL);

	library = library_open(file, NULL);
	g_assert_nonnull(library);
	for (size_t i = 0; i < G_N_ELEMENTS(unharmed); i++) {
		g_autofree char *path = g_strconcat("/injector/unharmed/", unharmed[i], NULL);

		g_test_add_data_func(path, unharmed[i], test_unharmed);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(killed); i++) {
		g_autofree char *path =
			g_strconcat("/injector/killed-at-each-step/", killed[i], NULL);

		g_test_add_data_func(path, killed[i], test_killed);
	}
	g_test_add_func("/injector/killed-while-loading", test_killed_while_loading);
	g_test_add_func("/injector/own-allocator", test_own_allocator);
	g_test_add_func("/injector/never-safe", test_never_safe);
	g_test_add_func("/injector/time-left", test_time_left);
	g_test_add_func("/injector/signal-interrupts", test_signal_interrupts);
	g_test_add_func("/injector/signal-interrupts-without-tracer",
			test_signal_interrupts_without_tracer);
	g_test_add_func("/injector/stays-stopped", test_stays_stopped);
	g_test_add_func("/injector/transfers", test_transfers);
	return g_test_run();
}
