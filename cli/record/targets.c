#include "cli/record/targets.h"

#include <errno.h>
#include <lttng/lttng.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cli/options/installation.h"
#include "cli/options/options.h"
#include "cli/record/child.h"
#include "cli/record/target-children.h"
#include "os/exit-signal.h"
#include "os/pidfd.h"
#include "os/proc.h"
#include "session/daemon.h"
#include "weft/clock.h"

#define REGISTRATION_POLL_US 20000

/* How often new children are looked for. */
#define FOLLOW_INTERVAL_NS (10 * NS_PER_MS)

struct Targets {
	GArray *pids;
	GArray *sources; /* An array of struct pollfd, with a pidfd for each target. */
	TargetChildren *children;
};

static bool check_has_dropin(pid_t pid, GError **error)
{
	Preload preload = proc_preload(pid);

	if (preload == PRELOAD_UNKNOWN)
		return fail(error,
			    "process %d belongs to another user; run weft as that user, or as root",
			    pid);
	if (preload == PRELOAD_DROPIN)
		return true;
	if (preload == PRELOAD_RECORD)
		return fail(
			error,
			"process %d runs under 'weft record' already; 'weft top -i' with that recording's folder shows it",
			pid);

	g_autofree char *libraries = installation_libraries(error);

	return libraries &&
	       fail(error,
		    "process %d was not started with weft's drop-in, and nothing can be loaded into it now; restart it with:\n"
		    "  LD_PRELOAD='%s/liblttng-ust-pthread-wrapper.so %s/liblttng-ust-libc-wrapper.so'\n"
		    "which costs next to nothing until it is recorded",
		    pid, libraries, libraries);
}

static bool add_target(Targets *targets, const char *word, GStrvBuilder *namespace_pids,
		       GError **error)
{
	guint64 number;

	if (!g_ascii_string_to_unsigned(word, 10, 1, INT32_MAX, &number, NULL))
		return fail_usage(error, "-p takes process ids, not '%s'", word);

	pid_t pid = (pid_t)number;
	struct pollfd source = { .fd = pidfd_of(pid), .events = POLLIN };

	if (source.fd < 0)
		return fail(error, "there is no process %d%s", pid,
			    errno == ESRCH ? "" : "; is that the id of a thread?");
	g_array_append_val(targets->pids, pid);
	g_array_append_val(targets->sources, source);

	g_autofree char *namespace_pid = g_strdup_printf("%d", proc_namespace_pid(pid));

	g_strv_builder_add(namespace_pids, namespace_pid);
	return check_has_dropin(pid, error);
}

/* Excludes the events that come before the wanted mode's. The mode 0, off, excludes them all. */
static void exclude_modes(GStrvBuilder *excluded, const char *const *events, uint64_t mode)
{
	for (uint64_t i = 0; events[i] && i + 1 != mode; i++)
		g_strv_builder_add(excluded, events[i]);
}

static bool choose_events(const struct settings *settings, Plan *plan, GError **error)
{
	g_autoptr(GStrvBuilder) excluded = g_strv_builder_new();

	if (settings->cpu_hz || settings->calls_depth || settings->calls_min_ns ||
	    settings->heap_interval != HEAP_INTERVAL_DEFAULT || plan->wait_limit_ns)
		return fail_usage(
			error,
			"--cpu, --depth, --min-duration, a sample size and --snapshot-on-wait need weft to start the program, and cannot go with -p");
	if (plan->is_user_session)
		return fail_usage(
			error,
			"-p cannot go with --session; enable 'weft:*' in that session instead");
	exclude_modes(excluded, (const char *[]){ LOCK_MODE_EVENTS, NULL }, settings->locks);
	exclude_modes(excluded, (const char *[]){ HEAP_MODE_EVENTS, NULL }, settings->heap);
	exclude_modes(excluded, (const char *[]){ CALL_MODE_EVENTS, NULL }, settings->calls);
	plan->excluded = g_strv_builder_end(excluded);
	return true;
}

Targets *targets_find(char **lists, const struct settings *settings, Plan *plan, GError **error)
{
	g_autoptr(Targets) targets = g_new(Targets, 1);
	g_autoptr(GStrvBuilder) namespace_pids = g_strv_builder_new();
	g_autofree char *joined = g_strjoinv(",", lists);
	g_auto(GStrv) words = g_strsplit_set(joined, ", \t\n", -1);

	*targets = (Targets){ g_array_new(false, false, sizeof(pid_t)),
			      g_array_new(false, false, sizeof(struct pollfd)), NULL };

	bool found = choose_events(settings, plan, error);

	for (char **word = words; found && *word; word++)
		found = !**word || add_target(targets, *word, namespace_pids, error);
	plan->pids = g_strv_builder_end(namespace_pids);
	found = found && (targets->pids->len || fail_usage(error, "-p was given no process id"));
	if (found)
		targets->children = target_children_find(targets->pids, plan);
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot see g_autoptr. */
	return found ? g_steal_pointer(&targets) : NULL;
}

/* Returns the first pid that has not registered weft's events with the daemon, or 0 if all have. */
static int find_unregistered(const Plan *plan)
{
	struct lttng_handle *handle =
		lttng_create_handle(NULL, &(struct lttng_domain){ .type = LTTNG_DOMAIN_UST });
	g_autofree struct lttng_event *events = NULL;
	int count = lttng_list_tracepoints(handle, &events);

	lttng_destroy_handle(handle);
	for (char **text = plan->pids; count >= 0 && *text; text++) {
		pid_t pid = (pid_t)strtol(*text, NULL, 10);
		int i = 0;

		while (i < count &&
		       (events[i].pid != pid || !g_str_has_prefix(events[i].name, "weft:")))
			i++;
		if (i == count)
			return pid;
	}
	return MIN(count, 0);
}

bool targets_await_registration(Targets *targets, Plan *plan, GError **error)
{
	gint64 deadline = g_get_monotonic_time() + DAEMON_REGISTRATION_TIMEOUT_S * G_USEC_PER_SEC;
	int result;

	while ((result = daemon_call(find_unregistered, plan)) > 0) {
		bool is_late = g_get_monotonic_time() >= deadline;

		if (target_children_drop(targets->children, plan, result, is_late))
			continue;
		if (is_late)
			break;
		g_usleep(REGISTRATION_POLL_US);
	}
	if (result > 0)
		return fail(
			error,
			"process %d has not reached LTTng's session daemon; it looks for root's, and for its user's under the LTTNG_HOME or HOME that it started with, unless LTTNG_UST_APP_PATH names another place",
			result);
	return result == 0 ||
	       fail(error, "cannot list LTTng's applications: %s", daemon_strerror(result));
}

bool targets_check_left_out(Targets *targets, GError **error)
{
	return target_children_check(targets->children, error);
}

int targets_follow(Targets *targets, Plan *plan)
{
	return target_children_follow(targets->children, plan);
}

GArray *targets_list(const Targets *targets)
{
	GArray *pids = g_array_copy(targets->pids);

	target_children_list(targets->children, pids);
	return pids;
}

int targets_watch(const Targets *targets, uint64_t duration_ns, TargetsTick *tick, void *data)
{
	g_autoptr(GArray) copy = g_array_copy(targets->sources);
	uint64_t deadline = duration_ns ? clock_monotonic_ns() + duration_ns : UINT64_MAX;
	sigset_t interrupts = child_interrupt_signals();
	struct pollfd signals = { .fd = signalfd(-1, &interrupts, SFD_CLOEXEC), .events = POLLIN };
	unsigned count = copy->len;
	struct pollfd *sources = (struct pollfd *)g_array_append_val(copy, signals)->data;
	int fatal = 0;

	sigprocmask(SIG_BLOCK, &interrupts, NULL);
	for (unsigned running = count; running && !sources[count].revents;) {
		uint64_t now = clock_monotonic_ns();
		uint64_t pause_ns = MIN(deadline - now, tick ? FOLLOW_INTERVAL_NS : NS_PER_S - 1);

		if (now >= deadline || (tick && !tick(data)))
			break;
		ppoll(sources, count + 1, &(struct timespec){ 0, (long)pause_ns }, NULL);
		for (unsigned i = 0; i < count; i++) {
			if (!sources[i].revents)
				continue;
			if (!exit_signal_is_crash(fatal))
				fatal = exit_signal_of(g_array_index(targets->pids, pid_t, i),
						       sources[i].fd);
			sources[i] = (struct pollfd){ .fd = -1 };
			running--;
		}
	}
	close(signals.fd);
	return fatal;
}

void targets_free(Targets *targets)
{
	for (unsigned i = 0; i < targets->sources->len; i++)
		close(g_array_index(targets->sources, struct pollfd, i).fd);
	g_clear_pointer(&targets->children, target_children_free);
	g_array_unref(targets->sources);
	g_array_unref(targets->pids);
	g_free(targets);
}
