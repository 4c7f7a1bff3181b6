#include "attach/injector.h"

#include <cpuid.h>
#include <dlfcn.h>
#include <link.h>
#include <linux/kcmp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "attach/borrow.h"
#include "attach/seccomp.h"
#include "attach/thread-choice.h"
#include "os/fork.h"
#include "os/proc.h"
#include "sampler/walker.h"
#include "weft/clock.h"

/*
 * The search for a safe thread ends when it has had both enough time and enough rounds. A thread
 * that runs, or waits for a CPU, gets longer to reach a safe point.
 */
#define SEARCH_NS (500 * NS_PER_MS)
#define SEARCH_NS_IF_BUSY (4 * NS_PER_S)
#define SEARCH_ROUNDS 200
#define SEARCH_NS_MAX (10 * NS_PER_S)
#define ROUND_INTERVAL_US 1000

/* The process may load libraries or run another program, so its modules are listed this often. */
#define ROUNDS_PER_LISTING 100

/* Our library needs this one for its clean-ups, and the smallest containers lack it. */
#define UNWINDER_LIBRARY "libgcc_s.so.1"

struct search {
	pid_t pid;
	uint64_t start;
	unsigned rounds;
	const char *obstacle;
	bool is_busy;
	bool is_refused;
};

struct report {
	enum injection result;
	char message[1024];
};

bool injector_check_machine(GError **error)
{
	unsigned eax, ebx, ecx = 0, edx;

	__get_cpuid(1, &eax, &ebx, &ecx, &edx);
	return ecx & bit_OSXSAVE ||
	       fail(error,
		    "attaching needs a processor with XSAVE; start the program with 'weft record'");
}

bool injector_check_filters(const RemoteProcess *process, GError **error)
{
	return seccomp_check_readable(process, error);
}

static bool is_over(const struct search *search)
{
	uint64_t elapsed = clock_monotonic_ns() - search->start;

	if (search->rounds < SEARCH_ROUNDS)
		return elapsed >= SEARCH_NS_MAX;
	return elapsed >= (search->is_busy ? SEARCH_NS_IF_BUSY : SEARCH_NS);
}

/* Until it runs another program, a child of vfork() uses its parent's memory and errno. */
static bool shares_parent_memory(pid_t pid)
{
	return syscall(SYS_kcmp, pid, proc_parent(pid), KCMP_VM, 0, 0) == 0;
}

static enum borrow_result use_thread(struct search *search, const ThreadChoice *choice,
				     struct stopped_thread *thread, const struct errand *errand,
				     GError **error)
{
	search->is_refused = !seccomp_check_calls(choice->process, thread->tid, error);
	if (!search->is_refused)
		return borrow_thread(thread, choice->process, choice->glibc, errand, error);
	stopped_thread_release(thread);
	return BORROW_FAILED;
}

static enum borrow_result run_rounds(struct search *search, ThreadChoice *choice,
				     const struct errand *errand, GError **error)
{
	for (unsigned i = 0; i < ROUNDS_PER_LISTING && !is_over(search); i++) {
		struct stopped_thread thread;
		enum stop_result stop = thread_choice_run_round(choice, &thread);

		search->rounds++;
		search->obstacle = choice->obstacle;
		search->is_busy = choice->busy_rounds > choice->rounds / 10;
		if (stop == STOP_LATE) {
			g_set_error(error, WEFT_ERROR, ERROR_FAILED, "its thread %d does not stop",
				    thread.tid);
			return BORROW_FAILED;
		}
		if (stop == STOP_FORBIDDEN)
			search->obstacle = "being traced by another program";

		enum borrow_result result =
			stop == STOP_TRAP ? use_thread(search, choice, &thread, errand, error)
					  : BORROW_AGAIN;

		if (result != BORROW_AGAIN)
			return result;
		g_usleep(g_random_int_range(0, 2 * ROUND_INTERVAL_US));
	}
	return BORROW_AGAIN;
}

static enum borrow_result search_and_borrow(struct search *search, const Library *library,
					    const struct attach_request *request, GError **error)
{
	g_auto(ThreadChoice) choice = { 0 };

	while (!is_over(search)) {
		g_auto(RemoteProcess) process = { 0 };
		struct glibc glibc;

		if (!remote_process_init(&process, search->pid)) {
			g_set_error(error, WEFT_ERROR, ERROR_FAILED, "it cannot be reached: %s",
				    g_strerror(errno));
			return BORROW_FAILED;
		}
		if (glibc_find(&process, &glibc) != GLIBC_FOUND ||
		    shares_parent_memory(search->pid)) {
			search->obstacle = "starting a program";
			search->rounds++;
			g_usleep(ROUND_INTERVAL_US);
			continue;
		}

		bool is_dependency = g_str_equal(library->name, UNWINDER_LIBRARY);
		struct errand errand = {
			.library = library,
			.is_dependency = is_dependency,
			.is_loaded = !is_dependency &&
				     remote_process_find_exporter(&process, ATTACH_FUNCTION) >= 0,
			.request = request,
		};

		thread_choice_use(&choice, &process, &glibc);

		enum borrow_result result = run_rounds(search, &choice, &errand, error);

		if (result != BORROW_AGAIN)
			return result;
	}
	g_set_error(error, WEFT_ERROR, ERROR_FAILED,
		    "no thread was at a place where weft can safely load its library%s%s%s",
		    search->obstacle ? " (one was " : "", search->obstacle ?: "",
		    search->obstacle ? ")" : "");
	return BORROW_FAILED;
}

static enum borrow_result load(struct search *search, const Library *library,
			       const struct attach_request *request, GError **error)
{
	*search = (struct search){ .pid = search->pid, .start = clock_monotonic_ns() };
	return search_and_borrow(search, library, request, error);
}

/* It has no ATTACH_FUNCTION, so loading it is all that happens. */
static void load_unwinder_library(struct search *search, const struct attach_request *request)
{
	void *handle = dlopen(UNWINDER_LIBRARY, RTLD_LAZY);
	struct link_map *map;

	if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &map) != 0)
		return;

	g_autoptr(Library) library = library_open(map->l_name, NULL);

	if (library)
		load(search, library, request, NULL);
}

static enum injection inject(pid_t pid, const Library *library,
			     const struct attach_request *request, GError **error)
{
	struct search search = { .pid = pid };
	enum borrow_result result = load(&search, library, request, error);

	if (result == BORROW_NOT_LOADED && strstr((*error)->message, UNWINDER_LIBRARY)) {
		g_clear_error(error);
		load_unwinder_library(&search, request);
		result = load(&search, library, request, error);
	}
	if (result == BORROW_NOT_LOADED)
		g_prefix_error(error, "it could not load weft's library: ");
	if (result == BORROW_DONE)
		return INJECTION_DONE;
	return search.is_refused ? INJECTION_REFUSED : INJECTION_FAILED;
}

static _Noreturn void serve(int channel, pid_t pid, const Library *library, const char *helpers,
			    const struct attach_request *request)
{
	GError *error = NULL;
	struct report report = { 0 };
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	signal(SIGCHLD, SIG_DFL);
	setsid();
	prctl(PR_SET_NAME, "weft-injector");
	/* The collector learns of weft's death when the last copy of its socket is closed. */
	fork_close_inherited(channel, STDERR_FILENO);
	walker_init(helpers);
	report.result = inject(pid, library, request, &error);
	walker_deinit();
	g_strlcpy(report.message, error ? error->message : "", sizeof report.message);
	send(channel, &report, sizeof report, MSG_NOSIGNAL);
	_exit(0);
}

enum injection injector_send(pid_t pid, const Library *library, const char *helpers,
			     const struct attach_request *request, GError **error)
{
	g_auto(Descriptor) channel = -1;
	pid_t child = fork_with_socket(&channel, error);
	struct report report;

	if (child < 0)
		return INJECTION_FAILED;
	if (child == 0)
		serve(channel, pid, library, helpers, request);
	if (TEMP_FAILURE_RETRY(recv(channel, &report, sizeof report, MSG_WAITALL)) != sizeof report)
		report = (struct report){ INJECTION_FAILED, "weft's injector has died" };
	waitpid(child, NULL, 0);
	if (report.result != INJECTION_DONE)
		g_set_error_literal(error, WEFT_ERROR, ERROR_FAILED, report.message);
	return report.result;
}
