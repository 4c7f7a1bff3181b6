/* Keeps the list of a process's threads, and chooses those that are worth a look in each round. */
#include "sampler/sampled-process.h"

#include <dirent.h>
#include <sched.h>
#include <signal.h>
#include <sys/stat.h>

#include "analysis/for-each.h"
#include "sampler/cpu-quota.h"

/* A thread that has been blocked for this long is idle. Each round checks only a few of those. */
#define IDLE_NS NS_PER_S
#define IDLE_THREADS_PER_ROUND 32

#define LIMITS_INTERVAL_NS (250 * NS_PER_MS)
#define RETRY_INTERVAL_NS (50 * NS_PER_MS)

/* The folder of threads has this many links of its own, and one for each thread. */
#define FOLDER_LINKS 2

#define CPUS_MAX 8192
#define AFFINITY_THREADS_MAX 64

static void free_thread(void *data)
{
	struct sampled_thread *thread = data;

	descriptor_close(&thread->schedstat_file);
	g_free(thread);
}

SampledProcess *sampled_process_new(pid_t pid, struct arena *arena)
{
	SampledProcess *process = g_new(SampledProcess, 1);

	*process = (SampledProcess){
		.pid = pid,
		.tasks = -1,
		.threads = g_ptr_array_new_with_free_func(free_thread),
		.by_tid = g_hash_table_new(NULL, NULL),
	};
	process->has_clock = clock_getcpuclockid(pid, &process->clock) == 0;
	arena_link_init(&process->link, arena);
	process_stacks_init(&process->stacks);
	return process;
}

void sampled_process_free(SampledProcess *process)
{
	arena_link_deinit(&process->link);
	process_stacks_deinit(&process->stacks);
	descriptor_close(&process->tasks);
	g_hash_table_unref(process->by_tid);
	g_ptr_array_unref(process->threads);
	g_free(process);
}

/* The drop-in has a new arena after an exec, and nothing that was found for the old one holds. */
static void start_afresh(SampledProcess *process)
{
	process_stacks_deinit(&process->stacks);
	process_stacks_init(&process->stacks);
	g_hash_table_remove_all(process->by_tid);
	g_ptr_array_set_size(process->threads, 0);
	process->is_still = false;
	process->limits_at = 0;
}

static void list_threads(SampledProcess *process)
{
	struct stat status;

	if (!process->needs_listing && fstat(process->tasks, &status) == 0 &&
	    status.st_nlink == process->threads->len + FOLDER_LINKS)
		return;

	g_auto(Descriptor) folder = openat(process->tasks, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *entries = folder < 0 ? NULL : fdopendir(folder);

	if (!entries)
		return;
	descriptor_steal(&folder);
	process->needs_listing = false;
	for (const struct dirent *entry; (entry = readdir(entries));) {
		pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (tid <= 0 || !g_hash_table_add(process->by_tid, GINT_TO_POINTER(tid)))
			continue;

		struct sampled_thread *thread = g_new(struct sampled_thread, 1);

		*thread = (struct sampled_thread){ .tid = tid, .schedstat_file = -1 };
		g_ptr_array_add(process->threads, thread);
	}
	closedir(entries);
}

static void read_clock(SampledProcess *process, uint64_t now)
{
	struct timespec used;

	process->clock_read_at = now;
	if (process->has_clock && clock_gettime(process->clock, &used) == 0) {
		if (timespec_to_ns(used) == process->clock_ns)
			return;
		process->clock_ns = timespec_to_ns(used);
	}
	process->moved_at = clock_monotonic_ns();
	process->is_still = false;
}

static bool is_known_still(const SampledProcess *process, const struct sampled_thread *thread)
{
	return thread->is_settled && thread->checked_at > process->moved_at;
}

static void check_threads(SampledProcess *process, uint64_t now, uint64_t deadline)
{
	GPtrArray *threads = process->threads;
	unsigned first = process->cursor, idle_checked = 0;
	uint64_t checked_until = process->clock_read_at;
	bool has_postponed = false, is_late = false, has_news = false;

	process->is_still = true;
	for (unsigned i = 0; i < threads->len; i++) {
		unsigned index = (first + i) % threads->len;
		struct sampled_thread *thread = threads->pdata[index];
		bool is_idle = thread->is_settled && now > thread->changed_at + IDLE_NS;

		if (is_known_still(process, thread) && (is_idle || process->clock_read_at == now))
			continue;
		if (is_late || !arena_link_has_room(&process->link) ||
		    (is_idle && idle_checked++ >= IDLE_THREADS_PER_ROUND)) {
			process->cursor = has_postponed ? process->cursor : index;
			has_postponed = true;
		} else if (sampled_thread_check(process, thread)) {
			is_late = thread->checked_at > deadline;
			has_news |= thread->changed_at >= now;
		} else {
			g_hash_table_remove(process->by_tid, GINT_TO_POINTER(thread->tid));
			thread->tid = 0;
			process->needs_listing = true;
			continue;
		}
		process->is_still &= is_known_still(process, thread);
		if (thread->inner_tid && !is_known_still(process, thread))
			checked_until = MIN(checked_until, thread->checked_at);
	}
	for (unsigned i = threads->len; process->needs_listing && i-- > 0;) {
		if (!((struct sampled_thread *)threads->pdata[i])->tid)
			g_ptr_array_remove_index(threads, i);
	}
	process->is_still &= !process->needs_listing && !has_news;
	process->link.status.checked_until = MAX(process->link.status.checked_until, checked_until);
}

/* A program may pin each thread to one CPU, so this counts those that any thread may use. */
static uint32_t count_cpus(const SampledProcess *process)
{
	cpu_set_t all[CPUS_MAX / CPU_SETSIZE] = { 0 }, one[CPUS_MAX / CPU_SETSIZE];

	for (unsigned i = 0; i < MIN(process->threads->len, AFFINITY_THREADS_MAX); i++) {
		const struct sampled_thread *thread = process->threads->pdata[i];

		/* The drop-in's own threads keep the CPUs that the program had at its start. */
		if (!thread->is_ignored && sched_getaffinity(thread->tid, sizeof one, one) == 0)
			CPU_OR_S(sizeof all, all, all, one);
	}
	return CPU_COUNT_S(sizeof all, all);
}

/* Most processes are in the same cgroup as the last, whose quota need not be read again so soon. */
static void read_limits(SampledProcess *process, uint64_t now)
{
	static char last_membership[PATH_MAX];
	static struct cpu_quota quota;
	static uint64_t read_at;
	char membership[PATH_MAX];

	if (!proc_files_read(process->tasks, "../cgroup", membership, sizeof membership))
		return;
	if (now >= read_at + LIMITS_INTERVAL_NS / 2 || !g_str_equal(membership, last_membership)) {
		quota = cpu_quota_read("/sys/fs/cgroup", membership);
		read_at = now;
		g_strlcpy(last_membership, membership, sizeof last_membership);
	}
	process->limits_at = now;
	process->link.status.cpus = count_cpus(process);
	process->link.status.quota = quota.thousandths;
	process->link.status.throttled_ns = quota.throttled_ns;
}

static bool open_tasks(SampledProcess *process)
{
	char path[32];

	if (process->tasks >= 0)
		return true;
	g_snprintf(path, sizeof path, "/proc/%d/task", process->pid);
	process->tasks = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	/* With hidepid, /proc does not show a process that we may not trace. */
	if (process->tasks < 0 && errno != EMFILE && errno != ENFILE && kill(process->pid, 0) == 0)
		process->link.status.obstacle = LOOK_NO_PROC;
	return process->tasks >= 0;
}

static bool prepare_link(SampledProcess *process, uint64_t now)
{
	struct arena_link *link = &process->link;

	if (!link->mapped && link->memory < 0 && !open_tasks(process))
		return false;

	enum link_state state = arena_link_prepare(link, process->tasks, process->pid, now);

	if (state == LINK_READY || link->mapped)
		return state == LINK_READY;
	process->is_forbidden = state == LINK_FORBIDDEN;
	if (state != LINK_WAITING) {
		arena_link_deinit(link);
		arena_link_init(link, NULL);
		process->next_attempt = now + RETRY_INTERVAL_NS;
	}
	start_afresh(process);
	return false;
}

void sampled_process_visit(SampledProcess *process, uint64_t deadline)
{
	uint64_t now = clock_monotonic_ns();

	if (now >= process->next_attempt && prepare_link(process, now)) {
		if (now >= process->clock_read_at + sampled_process_clock_interval(process))
			read_clock(process, now);
		/* Between two readings, the threads that have run lately are checked one by one. */
		if (process->is_still &&
		    (process->clock_read_at == now || now > process->moved_at + IDLE_NS)) {
			process->link.status.checked_until =
				MAX(process->link.status.checked_until, process->clock_read_at);
		} else if (open_tasks(process)) {
			bool was_still = process->is_still;

			list_threads(process);
			check_threads(process, now, deadline);
			process->still_since = was_still ? process->still_since : now;
			if (now >= process->limits_at + LIMITS_INTERVAL_NS)
				read_limits(process, now);
		}
		arena_link_publish(&process->link, now);
	}
	proc_files_keep_if_room(&process->tasks);
	proc_files_keep_if_room(&process->stacks.memory);
	proc_files_keep_if_room(&process->link.memory);
}
