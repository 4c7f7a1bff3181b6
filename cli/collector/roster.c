#include "cli/collector/roster.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "analysis/symbols/spares.h"
#include "cli/collector/death.h"
#include "cli/collector/poller.h"
#include "probes/drain.h"

/* How long an image that has ended waits for a child that it announced. Forks can fail. */
#define CHILD_LIMIT_US G_USEC_PER_SEC

struct image {
	Roster *roster;
	struct arena *arena;
	struct drain *drain;
	pid_t pid; /* 0 if the process numbers pids differently than we do. */
	pid_t parent;

	enum end_reason reason;
	uint64_t ended;
	gint64 linger_until;
};

struct process {
	int pidfd;
	struct image *image; /* NULL for one that was announced and has not been heard from. */
};

struct Roster {
	int poller;
	struct timeline timeline;
	GHashTable *processes; /* By pid. */
	GPtrArray *ended;      /* Images that still need their last pass. */
	GArray *announced;     /* Pids. */
	GHashTable *binaries;  /* Paths, by build id. */
	unsigned images_seen;
	const Plan *plan;
	uint64_t long_wait_began;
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

Roster *roster_new(int poller, enum clock_source clock, const Plan *plan)
{
	Roster *roster = g_new0(Roster, 1);

	roster->poller = poller;
	roster->plan = plan;
	timeline_init(&roster->timeline, clock);
	roster->processes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	roster->ended = g_ptr_array_new();
	roster->announced = g_array_new(false, false, sizeof(pid_t));
	roster->binaries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	return roster;
}

static void end_image(struct image *image, enum end_reason reason)
{
	if (!image)
		return;
	image->reason = reason;
	image->ended = clock_ticks(image->roster->timeline.source);
	image->linger_until = g_get_monotonic_time() + CHILD_LIMIT_US;
	g_ptr_array_add(image->roster->ended, image);
}

/* Returns NULL if the process has ended already. */
static struct process *watch_process(Roster *roster, pid_t pid)
{
	struct process *process = g_hash_table_lookup(roster->processes, GINT_TO_POINTER(pid));

	if (process)
		return process;

	int pidfd = syscall(SYS_pidfd_open, pid, 0);

	if (pidfd < 0)
		return NULL;
	process = g_new0(struct process, 1);
	process->pidfd = pidfd;
	g_hash_table_insert(roster->processes, GINT_TO_POINTER(pid), process);
	poller_watch(roster->poller, pidfd, pid);
	return process;
}

static bool has_ended(const struct process *process)
{
	return poll(&(struct pollfd){ .fd = process->pidfd, .events = POLLIN }, 1, 0) > 0;
}

void roster_check(Roster *roster, pid_t pid)
{
	struct process *process = g_hash_table_lookup(roster->processes, GINT_TO_POINTER(pid));

	if (!process || !has_ended(process))
		return;
	end_image(process->image, END_EXITED);
	/* `weft record` itself says how its child ended. */
	if (process->image && process->image->parent != getppid() &&
	    !death_is_crash(roster->fatal_signal))
		roster->fatal_signal = death_signal(pid, process->pidfd);
	close(process->pidfd);
	g_hash_table_remove(roster->processes, GINT_TO_POINTER(pid));
}

static void note_long_waits(const struct image *image)
{
	Roster *roster = image->roster;
	uint64_t began = drain_last_long_wait(image->drain);

	roster->long_wait_began = MAX(roster->long_wait_began, began);
}

/* A child of vfork or posix_spawn is not heard from until its program has been loaded. */
static void note_launch(const struct arena_launch *launch, void *data)
{
	struct image *image = data;

	if (image->pid && launch->parent == image->pid &&
	    (launch->kind == LAUNCH_EXEC || launch->kind == LAUNCH_SPAWN))
		g_array_append_val(image->roster->announced, launch->pid);
}

void roster_admit(Roster *roster, const struct newcomer *newcomer)
{
	struct drain *drain =
		drain_create(newcomer->arena, &newcomer->identity, WAY_RECORD, &roster->timeline);

	if (!drain) {
		munmap(newcomer->arena, sizeof(struct arena));
		return;
	}

	struct image *image = g_new(struct image, 1);

	*image = (struct image){
		.roster = roster,
		.arena = newcomer->arena,
		.drain = drain,
		.pid = newcomer->identity.pid == newcomer->pid ? newcomer->pid : 0,
		.parent = newcomer->identity.parent,
	};
	drain_watch_launches(drain, note_launch, image);
	drain_watch_waits(drain, roster->plan->wait_limit_ns);
	roster->images_seen++;

	/* The pid may have belonged to another process a moment ago. */
	roster_check(roster, newcomer->pid);

	struct process *process = watch_process(roster, newcomer->pid);

	if (!process) {
		end_image(image, END_EXITED);
		return;
	}
	end_image(process->image, END_EXECUTED);
	process->image = image;
}

static void note_binary(const struct arena_module *module, const char *path, void *binaries)
{
	GString *build_id = g_string_new(NULL);

	for (size_t i = 0; i < module->build_id_size; i++)
		g_string_append_printf(build_id, "%02x", module->build_id[i]);
	g_hash_table_insert(binaries, g_string_free(build_id, false), g_strdup(path));
}

static void finish_ended(Roster *roster, bool linger)
{
	for (unsigned i = 0; i < roster->ended->len;) {
		struct image *image = roster->ended->pdata[i];

		if (linger && CMM_LOAD_SHARED(image->arena->forks_unsettled) &&
		    g_get_monotonic_time() < image->linger_until) {
			i++;
			continue;
		}
		/* A snapshot has an image only from an epoch, and its last may be overwritten. */
		if (roster->plan->flight_bytes)
			drain_renew(image->drain);
		drain_finish(image->drain, image->reason, image->ended);
		note_long_waits(image);
		drain_visit_modules(image->drain, note_binary, roster->binaries);
		drain_destroy(image->drain);
		munmap(image->arena, sizeof(struct arena));
		g_free(g_ptr_array_steal_index(roster->ended, i));
	}
}

uint64_t roster_drain(Roster *roster)
{
	uint64_t interval = DRAIN_INTERVAL_NS;

	for_each_image(image, roster) {
		uint64_t wanted = drain_pass(image->drain);

		interval = MIN(interval, wanted);
		note_long_waits(image);
	}
	finish_ended(roster, true);
	for (unsigned i = 0; i < roster->announced->len; i++)
		watch_process(roster, g_array_index(roster->announced, pid_t, i));
	g_array_set_size(roster->announced, 0);
	return interval;
}

bool roster_finds_deadlock(Roster *roster)
{
	bool found = false;

	for_each_image(image, roster)
		found |= drain_finds_deadlock(image->drain);
	return found;
}

void roster_renew(Roster *roster)
{
	for_each_image(image, roster)
		drain_renew(image->drain);
}

uint64_t roster_last_long_wait(const Roster *roster)
{
	return roster->long_wait_began;
}

int roster_take_fatal_signal(Roster *roster)
{
	int number = roster->fatal_signal;

	roster->fatal_signal = 0;
	return number;
}

bool roster_has_image(const Roster *roster)
{
	GHashTableIter iterator;

	g_hash_table_iter_init(&iterator, roster->processes);
	return next_image(&iterator) != NULL;
}

unsigned roster_running(const Roster *roster)
{
	return g_hash_table_size(roster->processes) + roster->ended->len;
}

unsigned roster_images_seen(const Roster *roster)
{
	return roster->images_seen;
}

void roster_finish(Roster *roster)
{
	struct process *process;
	GHashTableIter iterator;

	g_hash_table_iter_init(&iterator, roster->processes);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&process)) {
		end_image(process->image, has_ended(process) ? END_EXITED : END_DETACHED);
		close(process->pidfd);
	}
	finish_ended(roster, false);
	spares_keep(roster->binaries);
	g_hash_table_unref(roster->binaries);
	g_hash_table_unref(roster->processes);
	g_ptr_array_unref(roster->ended);
	g_array_unref(roster->announced);
	g_free(roster);
}
