#include "analysis/load/launches.h"

#include <errno.h>

/* A launch, or the start of an image. */
struct step {
	const char *host;
	int32_t pid;
	uint64_t time;
	bool is_image;
	enum launch_kind kind;
	char *path;
	int error;
	bool joined;
};

GArray *launches_new(void)
{
	return g_array_new(false, false, sizeof(struct step));
}

void launches_add(GArray *steps, const char *host, int32_t pid, uint64_t time,
		  enum launch_kind kind, const char *path, int error)
{
	struct step step = {
		host, pid, time, .kind = kind, .path = g_strdup(path), .error = error
	};

	g_array_append_val(steps, step);
}

void launches_add_image(GArray *steps, const Process *process, uint64_t started, bool joined)
{
	struct step step = { process->host, process->pid, started, .is_image = true,
			     .joined = joined };

	g_array_append_val(steps, step);
	step.pid = launches_any_child_of(process->parent);
	g_array_append_val(steps, step);
}

static int compare_steps(const void *first, const void *second)
{
	const struct step *a = first;
	const struct step *b = second;

	if (a->host != b->host)
		return g_strcmp0(a->host, b->host);
	if (a->pid != b->pid)
		return a->pid < b->pid ? -1 : 1;
	return (a->time > b->time) - (a->time < b->time);
}

static char *describe(const struct step *step)
{
	if (step->kind == LAUNCH_SHELL)
		return g_strdup_printf("the shell command '%s'", step->path);
	if (step->kind == LAUNCH_FORK)
		return g_strdup_printf("pid %d", step->pid);
	if (step->kind != LAUNCH_UNTRACED_FORK)
		return g_strdup_printf("%s (pid %d)", *step->path ? step->path : "a program",
				       step->pid);
	return g_strdup_printf("a forked child (pid %d: %s)", step->pid,
			       step->error == EPERM ? "sandboxed" : g_strerror(step->error));
}

void launches_finish(GArray *steps, Gaps *gaps)
{
	g_array_sort(steps, compare_steps);
	for (unsigned i = 0; i < steps->len; i++) {
		const struct step *step = &g_array_index(steps, struct step, i);
		/*
		 * What follows a launch is the new image, a failed exec, or the same launch as seen
		 * by another wrapper.
		 */
		bool is_followed = i + 1 < steps->len && step[1].host == step->host &&
				   step[1].pid == step->pid;

		if (step->is_image || step->kind == LAUNCH_EXEC_FAILED)
			continue;
		if (!is_followed || step->kind == LAUNCH_UNTRACED_FORK)
			examples_add(step->kind == LAUNCH_FORK ? &gaps->unseen_forks
							       : &gaps->untraced,
				     describe(step));
		else if (step[1].joined)
			examples_add(&gaps->start_missed, describe(step));
	}
	for_each_element(struct step *, step, steps)
		g_free(step->path);
	g_array_unref(steps);
}
