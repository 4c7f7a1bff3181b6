#include "cli/record/targets.h"

#include <errno.h>
#include <lttng/lttng.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "analysis/for-each.h"
#include "analysis/profile/examples.h"
#include "cli/options/options.h"
#include "cli/record/child.h"
#include "os/descendants.h"
#include "os/exit-signal.h"
#include "os/pidfd.h"
#include "os/proc.h"
#include "session/daemon.h"
#include "session/limits.h"
#include "session/tracker.h"
#include "weft/clock.h"

#define REGISTRATION_POLL_US 20000

/* How often new children are looked for. */
#define FOLLOW_INTERVAL_NS (10 * NS_PER_MS)

struct process_list {
	GArray *pids;
	GArray *pidfds; /* A struct pollfd for each pid. */
};

/* The plan's pids are those of @named and then those of @children, in the same order. */
struct Targets {
	struct process_list named; /* This never changes, so another thread may watch it. */
	struct process_list children;
	Descendants *descendants;
	Examples left_out;
	bool have_dropin;
};

static struct process_list list_new(void)
{
	return (struct process_list){ g_array_new(false, false, sizeof(pid_t)),
				      g_array_new(false, false, sizeof(struct pollfd)) };
}

static void list_free(struct process_list *list)
{
	for_each_element(const struct pollfd *, pidfd, list->pidfds)
		close(pidfd->fd);
	g_array_unref(list->pids);
	g_array_unref(list->pidfds);
}

static void list_add(struct process_list *list, pid_t pid, int pidfd)
{
	g_array_append_val(list->pids, pid);
	g_array_append_vals(list->pidfds, &(struct pollfd){ pidfd, POLLIN, 0 }, 1);
}

/* Returns the process's entry in the plan. */
static char *add_to_plan(Plan *plan, pid_t pid)
{
	unsigned count = plan->pids ? g_strv_length(plan->pids) : 0;

	plan->pids = g_renew(char *, plan->pids, count + 2);
	plan->pids[count] = g_strdup_printf("%d", proc_namespace_pid(pid));
	plan->pids[count + 1] = NULL;
	return plan->pids[count];
}

static void update_tracker(DaemonCall *call, const Plan *plan, char *pid)
{
	daemon_call(call, (&(Plan){ .session = plan->session, .pids = (char *[]){ pid, NULL } }));
}

static void add_new_children(Targets *targets, Plan *plan, bool has_session)
{
	g_autoptr(GArray) found = descendants_find_new(targets->descendants);

	for_each_element(const pid_t *, pid, found) {
		int pidfd = pidfd_of(*pid);

		/* With no descriptor left, the child is still recorded, but its end is not seen. */
		if (pidfd < 0 && errno == ESRCH)
			continue;
		list_add(&targets->children, *pid, pidfd);

		char *entry = add_to_plan(plan, *pid);

		if (has_session)
			update_tracker(tracker_add, plan, entry);
	}
}

static void remove_child(Targets *targets, Plan *plan, unsigned index)
{
	struct process_list *children = &targets->children;
	char **entries = plan->pids + targets->named.pids->len;
	unsigned last = children->pids->len - 1;

	g_free(entries[index]);
	entries[index] = entries[last];
	entries[last] = NULL;
	close(g_array_index(children->pidfds, struct pollfd, index).fd);
	g_array_remove_index_fast(children->pids, index);
	g_array_remove_index_fast(children->pidfds, index);
}

static bool add_target(Targets *targets, const char *word, GError **error)
{
	guint64 number;

	if (!g_ascii_string_to_unsigned(word, 10, 1, INT32_MAX, &number, NULL))
		return fail_usage(error, "-p takes process ids, not '%s'", word);

	pid_t pid = (pid_t)number;
	int pidfd = pidfd_of(pid);

	if (pidfd < 0)
		return fail(error, "there is no process %d%s", pid,
			    errno == ESRCH ? "" : "; is that the id of a thread?");
	list_add(&targets->named, pid, pidfd);

	pid_t first = g_array_index(targets->named.pids, pid_t, 0);
	bool has_dropin = proc_preload(pid) == PRELOAD_DROPIN;

	if (pid == first)
		targets->have_dropin = has_dropin;
	return has_dropin == targets->have_dropin ||
	       fail(error,
		    "process %d has the drop-in and process %d has not; record them separately",
		    has_dropin ? pid : first, has_dropin ? first : pid);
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

	if ((settings->cpu_hz && !settings->cpu_by_default) || settings->calls_depth ||
	    settings->calls_min_ns || settings->heap_interval != HEAP_INTERVAL_DEFAULT ||
	    plan->wait_limit_ns || plan->min_wait_ns || settings->patches ||
	    settings_filter_calls(settings))
		return fail_usage(
			error,
			"--cpu, --trace, --include, --exclude, --alloc-fn, --depth, --min-duration, --min-wait, a sample size and --snapshot-on-wait cannot go with -p for a process that has the drop-in");
	if (plan->is_user_session)
		return fail_usage(
			error,
			"-p cannot go with --session for a process that has the drop-in; enable 'weft:*' in that session instead");
	exclude_modes(excluded, (const char *[]){ LOCK_MODE_EVENTS, NULL }, settings->locks);
	exclude_modes(excluded, (const char *[]){ "weft:waits_on", NULL }, settings->waits);
	exclude_modes(excluded, (const char *[]){ HEAP_MODE_EVENTS, NULL }, settings->heap);
	exclude_modes(excluded, (const char *[]){ CALL_MODE_EVENTS, NULL }, settings->calls);
	if (settings->calls_time_all)
		g_strv_builder_add(excluded, "weft:call_untimed");
	plan->excluded = g_strv_builder_end(excluded);
	return true;
}

Targets *targets_find(char **lists, const struct settings *settings, Plan *plan, GError **error)
{
	Targets *targets = g_new(Targets, 1);
	g_autofree char *joined = g_strjoinv(",", lists);
	g_auto(GStrv) words = g_strsplit_set(joined, ", \t\n", -1);
	bool found = true;

	*targets = (Targets){ .named = list_new(), .children = list_new() };
	for (char **word = words; found && *word; word++)
		found = !**word || add_target(targets, *word, error);
	if (!found ||
	    !(targets->named.pids->len || fail_usage(error, "-p was given no process id")) ||
	    (targets->have_dropin && !choose_events(settings, plan, error))) {
		targets_free(targets);
		return NULL;
	}
	if (!targets->have_dropin)
		return targets;
	for_each_element(const pid_t *, pid, targets->named.pids)
		add_to_plan(plan, *pid);
	/* A server may have thousands of workers, and each takes a descriptor. */
	limits_raise();
	targets->descendants = descendants_new(targets->named.pids);
	add_new_children(targets, plan, false);
	return targets;
}

bool targets_have_dropin(const Targets *targets)
{
	return targets->have_dropin;
}

static void leave_out(Targets *targets, pid_t pid, Preload preload)
{
	g_autofree char *name = proc_read(pid, "comm");
	const char *reason = preload == PRELOAD_DROPIN    ? "has not reached LTTng's session daemon"
			     : preload == PRELOAD_UNKNOWN ? "belongs to another user"
							  : "was started without the drop-in";

	examples_add(&targets->left_out,
		     g_strdup_printf("%s (pid %d) %s", name ? g_strchomp(name) : "a process", pid,
				     reason));
}

/*
 * If a pid that the session daemon does not know is a descendant that has ended or has no drop-in,
 * this removes it from the plan and returns true. With @give_up, it removes any descendant.
 */
static bool drop_child(Targets *targets, Plan *plan, pid_t namespace_pid, bool give_up)
{
	const struct process_list *children = &targets->children;

	for (unsigned i = 0; i < children->pids->len; i++) {
		pid_t pid = g_array_index(children->pids, pid_t, i);

		if (strtol(plan->pids[targets->named.pids->len + i], NULL, 10) != namespace_pid)
			continue;

		Preload preload = proc_preload(pid);

		if (poll(&g_array_index(children->pidfds, struct pollfd, i), 1, 0) <= 0) {
			if (preload == PRELOAD_DROPIN && !give_up)
				return false;
			leave_out(targets, pid, preload);
		}
		remove_child(targets, plan, i);
		return true;
	}
	return false;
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

		if (drop_child(targets, plan, result, is_late))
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
	g_autofree char *list = examples_take(&targets->left_out);

	return !list || fail(error, "some children cannot be recorded: %s", list);
}

int targets_follow(Targets *targets, Plan *plan)
{
	const struct process_list *children = &targets->children;
	struct pollfd *pidfds = (struct pollfd *)children->pidfds->data;
	int crash = 0;

	poll(pidfds, children->pids->len, 0);
	for (unsigned i = children->pids->len; i-- > 0;) {
		if (!pidfds[i].revents)
			continue;

		int fatal = exit_signal_of(g_array_index(children->pids, pid_t, i), pidfds[i].fd);

		crash = exit_signal_is_crash(fatal) ? fatal : crash;
		/* The kernel may give its pid to an unrelated process next. */
		update_tracker(tracker_remove, plan, plan->pids[targets->named.pids->len + i]);
		remove_child(targets, plan, i);
	}
	add_new_children(targets, plan, true);
	return crash;
}

GArray *targets_list(const Targets *targets)
{
	const GArray *children = targets->children.pids;

	return g_array_append_vals(g_array_copy(targets->named.pids), children->data,
				   children->len);
}

int targets_watch(const Targets *targets, uint64_t duration_ns, TargetsTick *tick, void *data)
{
	g_autoptr(GArray) copy = g_array_copy(targets->named.pidfds);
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
				fatal = exit_signal_of(g_array_index(targets->named.pids, pid_t, i),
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
	list_free(&targets->named);
	list_free(&targets->children);
	g_clear_pointer(&targets->descendants, descendants_free);
	g_free(examples_take(&targets->left_out));
	g_free(targets);
}
