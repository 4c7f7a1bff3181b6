#include "cli/record/target-children.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "analysis/profile/examples.h"
#include "os/descendants.h"
#include "os/exit-signal.h"
#include "os/pidfd.h"
#include "os/proc.h"
#include "session/daemon.h"
#include "session/limits.h"
#include "session/tracker.h"

struct child {
	pid_t pid;
	char namespace_pid[sizeof "2147483647"];
};

struct TargetChildren {
	Descendants *descendants;
	GArray *members; /* An array of struct child. */
	GArray *pidfds;  /* An array of struct pollfd, with a pidfd for each member. */
	Examples left_out;
};

static void leave_out(TargetChildren *children, pid_t pid, const char *reason)
{
	g_autofree char *name = proc_read(pid, "comm");

	examples_add(&children->left_out,
		     g_strdup_printf("%s (pid %d) %s", name ? g_strchomp(name) : "a process", pid,
				     reason));
}

/* Returns NULL if the process has gone already. */
static struct child *add_child(TargetChildren *children, Plan *plan, pid_t pid)
{
	struct pollfd pidfd = { .fd = pidfd_of(pid), .events = POLLIN };
	struct child child = { .pid = pid };
	unsigned count = g_strv_length(plan->pids);

	/* If no descriptor is left, the child is still recorded, but its end goes unnoticed. */
	if (pidfd.fd < 0 && errno == ESRCH)
		return NULL;
	g_snprintf(child.namespace_pid, sizeof child.namespace_pid, "%d", proc_namespace_pid(pid));
	g_array_append_val(children->members, child);
	g_array_append_val(children->pidfds, pidfd);
	plan->pids = g_renew(char *, plan->pids, count + 2);
	plan->pids[count] = g_strdup(child.namespace_pid);
	plan->pids[count + 1] = NULL;
	return &g_array_index(children->members, struct child, children->members->len - 1);
}

static void remove_child(TargetChildren *children, Plan *plan, unsigned index)
{
	const struct child *child = &g_array_index(children->members, struct child, index);
	char **last = plan->pids + g_strv_length(plan->pids) - 1;
	char **entry = last;

	while (!g_str_equal(*entry, child->namespace_pid))
		entry--;
	g_free(*entry);
	*entry = *last;
	*last = NULL;
	close(g_array_index(children->pidfds, struct pollfd, index).fd);
	g_array_remove_index_fast(children->members, index);
	g_array_remove_index_fast(children->pidfds, index);
}

TargetChildren *target_children_find(const GArray *parents, Plan *plan)
{
	TargetChildren *children = g_new0(TargetChildren, 1);

	/* A server may have thousands of workers, and each takes a descriptor. */
	limits_raise();
	children->descendants = descendants_new(parents);
	children->members = g_array_new(false, false, sizeof(struct child));
	children->pidfds = g_array_new(false, false, sizeof(struct pollfd));

	g_autoptr(GArray) found = descendants_find_new(children->descendants);

	for (unsigned i = 0; i < found->len; i++)
		add_child(children, plan, g_array_index(found, pid_t, i));
	return children;
}

bool target_children_drop(TargetChildren *children, Plan *plan, pid_t namespace_pid, bool give_up)
{
	g_autofree char *wanted = g_strdup_printf("%d", namespace_pid);

	for (unsigned i = 0; i < children->members->len; i++) {
		const struct child *child = &g_array_index(children->members, struct child, i);

		if (!g_str_equal(child->namespace_pid, wanted))
			continue;

		Preload preload = proc_preload(child->pid);

		if (poll(&g_array_index(children->pidfds, struct pollfd, i), 1, 0) <= 0) {
			if (preload == PRELOAD_DROPIN && !give_up)
				return false;
			leave_out(children, child->pid,
				  preload == PRELOAD_DROPIN
					  ? "has not reached LTTng's session daemon"
				  : preload == PRELOAD_UNKNOWN ? "belongs to another user"
							       : "was started without the drop-in");
		}
		remove_child(children, plan, i);
		return true;
	}
	return false;
}

static void update_tracker(DaemonCall *call, const Plan *plan, const struct child *child)
{
	char *pids[] = { (char *)child->namespace_pid, NULL };
	Plan one = { .session = plan->session, .pids = pids };

	daemon_call(call, &one);
}

int target_children_follow(TargetChildren *children, Plan *plan)
{
	int crash = 0;

	poll((struct pollfd *)children->pidfds->data, children->pidfds->len, 0);
	for (unsigned i = children->members->len; i-- > 0;) {
		const struct pollfd *pidfd = &g_array_index(children->pidfds, struct pollfd, i);
		const struct child *child = &g_array_index(children->members, struct child, i);

		if (!pidfd->revents)
			continue;

		int fatal = exit_signal_of(child->pid, pidfd->fd);

		crash = exit_signal_is_crash(fatal) ? fatal : crash;
		/* The kernel may give its pid to an unrelated process next. */
		update_tracker(tracker_remove, plan, child);
		remove_child(children, plan, i);
	}

	g_autoptr(GArray) found = descendants_find_new(children->descendants);

	for (unsigned i = 0; i < found->len; i++) {
		const struct child *child =
			add_child(children, plan, g_array_index(found, pid_t, i));

		if (child)
			update_tracker(tracker_add, plan, child);
	}
	return crash;
}

void target_children_list(const TargetChildren *children, GArray *pids)
{
	for (unsigned i = 0; i < children->members->len; i++)
		g_array_append_val(pids, g_array_index(children->members, struct child, i).pid);
}

bool target_children_check(TargetChildren *children, GError **error)
{
	g_autofree char *list = examples_take(&children->left_out);

	return !list || fail(error, "some children cannot be recorded: %s", list);
}

void target_children_free(TargetChildren *children)
{
	for (unsigned i = 0; i < children->pidfds->len; i++)
		close(g_array_index(children->pidfds, struct pollfd, i).fd);
	g_free(examples_take(&children->left_out));
	descendants_free(children->descendants);
	g_array_unref(children->members);
	g_array_unref(children->pidfds);
	g_free(children);
}
