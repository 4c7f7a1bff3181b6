#include "collector/process-table.h"

#include "analysis/for-each.h"
#include "collector/image-set.h"
#include "collector/patch-notes.h"
#include "collector/poller.h"
#include "collector/problems.h"
#include "collector/tracked-pids.h"
#include "collector/untraced.h"
#include "os/descriptor.h"
#include "os/exit-signal.h"
#include "os/pidfd.h"
#include "os/proc.h"

/* How often to check whether the processes that have no pidfd have ended. */
#define POLL_INTERVAL_NS (20 * NS_PER_MS)

#define MISSED_ADVICE \
	"the collector has no room for more at once, so raise 'ulimit -v' or 'ulimit -n'"

struct process {
	pid_t pid;
	int pidfd;           /* -1 if there was no descriptor to spare. */
	struct image *image; /* NULL unless the process has an arena that is being drained. */
	bool missed;         /* The collector had no room for its image. */
	bool untraced;       /* It has gone on to a program that has not reached the collector. */
};

static struct {
	int poller;
	GHashTable *processes; /* Maps each pid to its struct process. */
	uint64_t next_poll_ns;
	int fatal_signal;
} table;

#define for_each_process(name) for_each_value(struct process *, name, table.processes)

void process_table_init(int poller)
{
	table.poller = poller;
	table.processes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

static struct process *find_process(pid_t pid)
{
	return g_hash_table_lookup(table.processes, GINT_TO_POINTER(pid));
}

/* Finds the process or adds it. Returns NULL if it is new and has ended already. */
static struct process *watch_process(pid_t pid)
{
	struct process *process = find_process(pid);

	if (process)
		return process;

	int pidfd = pidfd_open_if_room(pid);

	if (pidfd < 0 && pidfd_has_ended(-1, pid))
		return NULL;
	process = g_new(struct process, 1);
	*process = (struct process){ .pid = pid, .pidfd = pidfd };
	g_hash_table_insert(table.processes, GINT_TO_POINTER(pid), process);
	if (pidfd >= 0)
		poller_watch(table.poller, pidfd, pid);
	return process;
}

void process_table_check_exit(pid_t pid)
{
	struct process *process = find_process(pid);

	if (!process || !pidfd_has_ended(process->pidfd, pid))
		return;
	/* `weft record`, which is our parent, reports how its own child ended. */
	bool is_descendant = process->image && process->image->parent != getppid();

	image_end(process->image, END_EXITED);
	if (is_descendant && !exit_signal_is_crash(table.fatal_signal))
		table.fatal_signal = exit_signal_of(pid, process->pidfd);
	descriptor_close(&process->pidfd);
	tracked_pids_remove(pid);
	g_hash_table_remove(table.processes, GINT_TO_POINTER(pid));
}

static void poll_processes_without_pidfd(void)
{
	g_autoptr(GList) processes = g_hash_table_get_values(table.processes);

	for (const GList *link = processes; link; link = link->next) {
		const struct process *process = link->data;

		if (process->pidfd < 0)
			process_table_check_exit(process->pid);
	}
}

static void note_untraced(pid_t pid, bool certain)
{
	struct process *process = find_process(pid);

	if (!process)
		return;
	process->untraced = true;
	if (certain)
		image_end(g_steal_pointer(&process->image), END_EXECUTED);
}

void process_table_add_image(const struct new_image *new_image)
{
	struct image *image = image_set_add(new_image);

	untraced_note_new_image(new_image);
	if (!image && image_set.missed++ == 0)
		notice_print("process %d is not recorded, and more may follow: " MISSED_ADVICE,
			     new_image->pid);

	/* The pid may have belonged to another process a moment ago. */
	process_table_check_exit(new_image->pid);

	struct process *process = watch_process(new_image->pid);

	if (!process) {
		image_end(image, END_EXITED);
		return;
	}
	tracked_pids_add(new_image->pid, new_image->identity.pid);
	image_end(process->image, END_EXECUTED);
	*process = (struct process){ process->pid, process->pidfd, image, .missed = !image };
}

uint64_t process_table_drain(void)
{
	uint64_t interval_ns = UINT64_MAX;
	uint64_t now = clock_monotonic_ns();

	if (now >= table.next_poll_ns) {
		table.next_poll_ns = now + POLL_INTERVAL_NS;
		poll_processes_without_pidfd();
	}
	sampler_run();
	for_each_process(process) {
		uint64_t wanted_ns =
			process->image ? image_drain(process->image) : DRAIN_INTERVAL_NS;

		interval_ns = MIN(interval_ns, wanted_ns);
	}
	image_set_finish_ended(true);
	for_each_element(const pid_t *, child, image_set.announced)
		watch_process(*child);
	g_array_set_size(image_set.announced, 0);
	untraced_check(false, note_untraced);
	return interval_ns == UINT64_MAX ? DRAIN_INTERVAL_NS : interval_ns;
}

bool process_table_finds_deadlock(void)
{
	bool found = false;

	for_each_process(process)
		found |= process->image && drain_detect_deadlock(process->image->drain);
	return found;
}

void process_table_begin_epoch(void)
{
	patch_notes_repeat();
	for_each_process(process) {
		if (process->image)
			drain_request_epoch(process->image->drain);
	}
}

void process_table_signal(int number)
{
	g_autoptr(GPtrArray) roots = g_ptr_array_new();

	/* Choose them all first, because a process that the signal kills orphans its children. */
	for_each_process(process) {
		if (!find_process(proc_parent(process->pid)))
			g_ptr_array_add(roots, process);
	}
	for_each_item(const struct process *, root, roots)
		pidfd_signal(root->pidfd, root->pid, number);
}

int process_table_take_fatal_signal(void)
{
	int number = table.fatal_signal;

	table.fatal_signal = 0;
	return number;
}

bool process_table_has_image(void)
{
	for_each_process(process) {
		if (process->image && !process->untraced)
			return true;
	}
	return false;
}

static char *describe_gaps(bool only_running, unsigned missed)
{
	char *text = untraced_describe(only_running);
	g_autofree char *more = g_strdup_printf("%u %s not recorded: " MISSED_ADVICE, missed,
						missed == 1 ? "process is" : "processes are");

	problems_append_text(&text, missed ? more : NULL);
	return text;
}

char *process_table_describe_unrecorded(void)
{
	unsigned missed = 0;

	for_each_process(process)
		missed += process->missed;
	return describe_gaps(true, missed);
}

unsigned process_table_count_running(void)
{
	return g_hash_table_size(table.processes) + image_set.ended->len;
}

char *process_table_finish(void)
{
	for_each_process(process) {
		bool ended = pidfd_has_ended(process->pidfd, process->pid);

		image_end(process->image, ended ? END_EXITED : END_DETACHED);
		descriptor_close(&process->pidfd);
	}
	image_set_finish_ended(false);
	untraced_check(true, NULL);

	char *gaps = describe_gaps(false, image_set.missed);

	if (image_set.missed_in_trace < image_set.missed)
		problems_add(PROBLEM_MISSED, "%s", gaps);
	if (image_set.has_losses && !image_set.missed)
		problems_append_text(&gaps,
				     "some records were dropped, and the report's notes say which");
	sampler_stop();
	process_monitor_stop();
	return gaps;
}
