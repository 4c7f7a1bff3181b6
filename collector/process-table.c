#include "collector/process-table.h"

#include <sys/mman.h>
#include <unistd.h>

#include "collector/poller.h"
#include "collector/problems.h"
#include "collector/untraced.h"
#include "os/exit-signal.h"
#include "os/pidfd.h"
#include "os/proc.h"
#include "session/process-monitor.h"

/* How long an image that has ended waits for a child that it announced. Forks can fail. */
#define CHILD_LIMIT_US G_USEC_PER_SEC

/* How often to look at the processes that there was no descriptor for. */
#define LOOK_INTERVAL_NS (20 * NS_PER_MS)

/* With chunks this small, what is left of the last may be less than an epoch. */
#define SMALL_CHUNK_SIZE (1 << 20)

/* What --max-size keeps can be read only from its first epoch on, so it has to hold several. */
#define EPOCHS_PER_DISK 8

#define MISSED_CURE \
	"the collector has no room for more at once, so raise 'ulimit -v' or 'ulimit -n'"

struct image {
	ProcessTable *roster;
	struct arena *arena;
	struct drain *drain;
	MonitoredProcess *traced;
	uint32_t modules_noted;
	pid_t pid; /* 0 if the process numbers pids differently than we do. */
	pid_t parent;
	unsigned number;
	uint64_t bytes_emitted;

	enum end_reason reason;
	uint64_t ended;
	gint64 linger_until;
};

struct process {
	int pidfd;           /* -1 if there was none to spare. */
	struct image *image; /* NULL for one that was announced and has not been heard from. */
	bool missed;         /* There was no room for its image. */
	bool untraced;       /* It has gone on to a program that has not been heard from. */
};

struct ProcessTable {
	int poller;
	struct tick_converter tick_converter;
	GHashTable *processes; /* By pid. */
	GPtrArray *ended;      /* Images that still need their last pass. */
	GArray *announced;     /* Pids. */
	ProcessMonitor *traced;
	unsigned images_seen;
	const Plan *plan;
	Stalls *stalls;
	Untraced *untraced;
	uint64_t next_look;
	uint64_t bytes_emitted;
	unsigned missed;
	unsigned missed_in_trace; /* Those that a loss event stands for. */
	bool has_lost;
	int fatal_signal;
};

static struct image *next_image(GHashTableIter *iterator)
{
	for (struct process *process; g_hash_table_iter_next(iterator, NULL, (void **)&process);) {
		if (process->image)
			return process->image;
	}
	return NULL;
}

#define for_each_image(name, roster)                           \
	GHashTableIter name##s;                                \
	g_hash_table_iter_init(&name##s, (roster)->processes); \
	for (struct image * name; (name = next_image(&name##s));)

ProcessTable *process_table_new(int poller, enum clock_source clock, const Plan *plan,
				Stalls *stalls)
{
	ProcessTable *roster = g_new0(ProcessTable, 1);

	roster->poller = poller;
	roster->plan = plan;
	roster->stalls = stalls;
	roster->untraced = untraced_new();
	tick_converter_init(&roster->tick_converter, clock);
	roster->processes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	roster->ended = g_ptr_array_new();
	roster->announced = g_array_new(false, false, sizeof(pid_t));
	roster->traced = process_monitor_new(plan->folder);
	return roster;
}

static void end_image(struct image *image, enum end_reason reason)
{
	if (!image)
		return;
	image->reason = reason;
	image->ended = clock_ticks(image->roster->tick_converter.source);
	image->linger_until = g_get_monotonic_time() + CHILD_LIMIT_US;
	g_ptr_array_add(image->roster->ended, image);
}

/* Returns NULL if the process has ended already. */
static struct process *watch_process(ProcessTable *roster, pid_t pid)
{
	struct process *process = g_hash_table_lookup(roster->processes, GINT_TO_POINTER(pid));

	if (process)
		return process;

	int pidfd = pidfd_open_if_room(pid);

	if (pidfd < 0 && pidfd_has_ended(-1, pid))
		return NULL;
	process = g_new0(struct process, 1);
	process->pidfd = pidfd;
	g_hash_table_insert(roster->processes, GINT_TO_POINTER(pid), process);
	if (pidfd >= 0)
		poller_watch(roster->poller, pidfd, pid);
	return process;
}

void process_table_check_exit(ProcessTable *roster, pid_t pid)
{
	struct process *process = g_hash_table_lookup(roster->processes, GINT_TO_POINTER(pid));

	if (!process || !pidfd_has_ended(process->pidfd, pid))
		return;
	end_image(process->image, END_EXITED);
	/* `weft record` itself says how its child ended. */
	if (process->image && process->image->parent != getppid() &&
	    !exit_signal_is_crash(roster->fatal_signal))
		roster->fatal_signal = exit_signal_of(pid, process->pidfd);
	if (process->pidfd >= 0)
		close(process->pidfd);
	g_hash_table_remove(roster->processes, GINT_TO_POINTER(pid));
}

static void check_those_without_pidfd(ProcessTable *roster)
{
	g_autoptr(GList) pids = g_hash_table_get_keys(roster->processes);

	for (const GList *pid = pids; pid; pid = pid->next) {
		const struct process *process = g_hash_table_lookup(roster->processes, pid->data);

		if (process->pidfd < 0)
			process_table_check_exit(roster, GPOINTER_TO_INT(pid->data));
	}
}

static void note_long_wait(const struct long_wait *wait, void *data)
{
	const struct image *image = data;

	stalls_note_wait(image->roster->stalls, image->number, wait);
}

/* A child of vfork or posix_spawn is not heard from until its program has been loaded. */
static void note_launch(const struct arena_launch *launch, void *data)
{
	struct image *image = data;

	untraced_note_launch(image->roster->untraced, launch,
			     image->pid &&
				     (launch->pid == image->pid || launch->parent == image->pid));
	if (image->pid && launch->parent == image->pid &&
	    (launch->kind == LAUNCH_EXEC || launch->kind == LAUNCH_SPAWN))
		g_array_append_val(image->roster->announced, launch->pid);
}

static void note_untraced(pid_t pid, bool certain, void *data)
{
	ProcessTable *roster = data;
	struct process *process = g_hash_table_lookup(roster->processes, GINT_TO_POINTER(pid));

	if (!process)
		return;
	process->untraced = true;
	if (certain)
		end_image(g_steal_pointer(&process->image), END_EXECUTED);
}

/* Returns NULL if there is no room for it. */
static struct image *create_image(ProcessTable *roster, const struct new_image *new_image)
{
	if (!new_image->arena)
		return NULL;

	struct drain *drain = drain_create(new_image->arena, &new_image->identity, BACKEND_RECORD,
					   &roster->tick_converter);

	if (!drain) {
		CMM_STORE_SHARED(new_image->arena->detached, 1);
		munmap(new_image->arena, sizeof(struct arena));
		return NULL;
	}

	struct image *image = g_new(struct image, 1);

	*image = (struct image){
		.roster = roster,
		.arena = new_image->arena,
		.drain = drain,
		.traced = process_monitor_add(roster->traced, &new_image->peer),
		.pid = new_image->identity.pid == new_image->pid ? new_image->pid : 0,
		.parent = new_image->identity.parent,
		.number = ++roster->images_seen,
	};
	drain_watch_launches(drain, note_launch, image);
	drain_watch_long_waits(drain, roster->plan->wait_limit_ns, note_long_wait, image);
	if (roster->plan->disk_bytes)
		drain_limit_epochs(drain, roster->plan->disk_bytes / EPOCHS_PER_DISK);
	return image;
}

void process_table_add_image(ProcessTable *roster, const struct new_image *new_image)
{
	struct image *image = create_image(roster, new_image);

	untraced_note_new_image(roster->untraced, new_image);
	if (!image && roster->missed++ == 0)
		notice_print("process %d is not recorded, and more may follow: " MISSED_CURE,
			     new_image->pid);

	/* The pid may have belonged to another process a moment ago. */
	process_table_check_exit(roster, new_image->pid);

	struct process *process = watch_process(roster, new_image->pid);

	if (!process) {
		end_image(image, END_EXITED);
		return;
	}
	end_image(process->image, END_EXECUTED);
	*process = (struct process){ process->pidfd, image, .missed = !image };
}

/* A process that has no image cannot have an event, so another one says it. */
static void before_pass(const struct image *image)
{
	ProcessTable *roster = image->roster;

	if (roster->missed_in_trace < roster->missed &&
	    CMM_LOAD_SHARED(image->arena->magic) == ARENA_MAGIC) {
		uatomic_add(&image->arena->lost[LOSS_PROCESS_MISSED],
			    roster->missed - roster->missed_in_trace);
		roster->missed_in_trace = roster->missed;
	}
}

static void after_pass(struct image *image)
{
	ProcessTable *roster = image->roster;
	uint64_t emitted = drain_bytes_emitted(image->drain);

	roster->bytes_emitted += emitted - image->bytes_emitted;
	image->bytes_emitted = emitted;
}

static void note_user_and_binaries(struct image *image, bool last)
{
	uint32_t modules = CMM_LOAD_SHARED(image->arena->modules_used);

	process_monitor_check(image->traced);
	if (last || modules != image->modules_noted)
		drain_visit_modules(image->drain, process_monitor_note_module, image->traced);
	image->modules_noted = modules;
}

static void finish_ended(ProcessTable *roster, bool linger)
{
	const Plan *plan = roster->plan;

	for (unsigned i = 0; i < roster->ended->len;) {
		struct image *image = roster->ended->pdata[i];

		if (linger && CMM_LOAD_SHARED(image->arena->forks_pending) &&
		    g_get_monotonic_time() < image->linger_until) {
			i++;
			continue;
		}
		/* A snapshot has an image only from an epoch, and its last may be overwritten. */
		if (plan->flight_bytes ||
		    (plan->disk_bytes && plan->rotate_bytes < SMALL_CHUNK_SIZE))
			drain_request_epoch(image->drain);
		before_pass(image);
		note_user_and_binaries(image, true);
		drain_finish(image->drain, image->reason, image->ended);
		CMM_STORE_SHARED(image->arena->detached, 1);
		after_pass(image);
		roster->has_lost |= drain_has_losses(image->drain);
		process_monitor_remove(image->traced);
		drain_destroy(image->drain);
		munmap(image->arena, sizeof(struct arena));
		g_free(g_ptr_array_steal_index(roster->ended, i));
	}
}

uint64_t process_table_drain(ProcessTable *roster)
{
	uint64_t interval = DRAIN_INTERVAL_NS;
	uint64_t now = clock_monotonic_ns();

	if (now >= roster->next_look) {
		roster->next_look = now + LOOK_INTERVAL_NS;
		check_those_without_pidfd(roster);
	}
	for_each_image(image, roster) {
		before_pass(image);
		note_user_and_binaries(image, false);

		uint64_t wanted = drain_pass(image->drain);

		interval = MIN(interval, wanted);
		after_pass(image);
	}
	finish_ended(roster, true);
	for (unsigned i = 0; i < roster->announced->len; i++)
		watch_process(roster, g_array_index(roster->announced, pid_t, i));
	g_array_set_size(roster->announced, 0);
	untraced_check(roster->untraced, false, note_untraced, roster);
	return interval;
}

bool process_table_finds_deadlock(ProcessTable *roster)
{
	bool found = false;

	for_each_image(image, roster)
		found |= drain_detect_deadlock(image->drain);
	return found;
}

void process_table_begin_epoch(ProcessTable *roster)
{
	for_each_image(image, roster)
		drain_request_epoch(image->drain);
}

uint64_t process_table_bytes_emitted(const ProcessTable *roster)
{
	return roster->bytes_emitted;
}

void process_table_signal(const ProcessTable *roster, int number)
{
	GHashTableIter iterator;
	struct process *process;
	void *key;
	g_autoptr(GList) eldest = NULL;

	/* All are chosen first, since a process that dies of it leaves its children without a
	 * parent. */
	g_hash_table_iter_init(&iterator, roster->processes);
	while (g_hash_table_iter_next(&iterator, &key, NULL)) {
		pid_t parent = proc_parent(GPOINTER_TO_INT(key));

		if (!g_hash_table_contains(roster->processes, GINT_TO_POINTER(parent)))
			eldest = g_list_prepend(eldest, key);
	}
	for (const GList *pid = eldest; pid; pid = pid->next) {
		process = g_hash_table_lookup(roster->processes, pid->data);
		pidfd_signal(process->pidfd, GPOINTER_TO_INT(pid->data), number);
	}
}

int process_table_take_fatal_signal(ProcessTable *roster)
{
	int number = roster->fatal_signal;

	roster->fatal_signal = 0;
	return number;
}

bool process_table_has_image(const ProcessTable *roster)
{
	GHashTableIter iterator;
	struct process *process;

	g_hash_table_iter_init(&iterator, roster->processes);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&process)) {
		if (process->image && !process->untraced)
			return true;
	}
	return false;
}

static char *describe_gaps(const ProcessTable *roster, bool running, unsigned missed)
{
	char *text = untraced_describe(roster->untraced, running);
	g_autofree char *more = g_strdup_printf("%u %s not recorded: " MISSED_CURE, missed,
						missed == 1 ? "process is" : "processes are");

	problems_append_text(&text, missed ? more : NULL);
	return text;
}

char *process_table_describe_unrecorded(const ProcessTable *roster)
{
	GHashTableIter iterator;
	struct process *process;
	unsigned missed = 0;

	g_hash_table_iter_init(&iterator, roster->processes);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&process))
		missed += process->missed;
	return describe_gaps(roster, true, missed);
}

unsigned process_table_count_running(const ProcessTable *roster)
{
	return g_hash_table_size(roster->processes) + roster->ended->len;
}

unsigned process_table_images_seen(const ProcessTable *roster)
{
	return roster->images_seen;
}

char *process_table_finish(ProcessTable *roster)
{
	struct process *process;
	GHashTableIter iterator;
	void *pid;

	g_hash_table_iter_init(&iterator, roster->processes);
	while (g_hash_table_iter_next(&iterator, &pid, (void **)&process)) {
		bool ended = pidfd_has_ended(process->pidfd, GPOINTER_TO_INT(pid));

		end_image(process->image, ended ? END_EXITED : END_DETACHED);
		if (process->pidfd >= 0)
			close(process->pidfd);
	}
	finish_ended(roster, false);
	untraced_check(roster->untraced, true, NULL, NULL);

	char *gaps = describe_gaps(roster, false, roster->missed);

	if (roster->missed_in_trace < roster->missed)
		problems_add(PROBLEM_MISSED, "%s", gaps);
	if (roster->has_lost && !roster->missed)
		problems_append_text(&gaps,
				     "some records were dropped, and the report's notes say which");
	untraced_free(roster->untraced);
	process_monitor_free(roster->traced);
	g_hash_table_unref(roster->processes);
	g_ptr_array_unref(roster->ended);
	g_array_unref(roster->announced);
	g_free(roster);
	return gaps;
}
