#include "sampler/sampler.h"

#include "sampler/sampled-process.h"
#include "sampler/walker.h"

/*
 * The time between rounds is random within this range, so that the samples do not keep step with a
 * program's own period. The caller's loop adds a few milliseconds.
 */
#define ROUND_INTERVAL_MIN_NS (5 * NS_PER_MS)
#define ROUND_INTERVAL_MAX_NS (10 * NS_PER_MS)

/* The drain waits meanwhile. What a round has no time for comes first in the next. */
#define ROUND_DURATION_MAX_NS (3 * NS_PER_MS)

#define REST_MAX_NS (50 * NS_PER_MS)

/* The sampler may use one part in this many of a CPU, and save up this much for a burst. */
#define BUDGET_RATIO 50
#define SAVINGS_MAX_NS (250 * NS_PER_MS)

static struct {
	bool has_proc;
	GQueue processes;
	GHashTable *links; /* Maps each process to its link in @processes. */
	uint64_t next_round;
	uint64_t paid_until; /* The budget up to this time has been spent. */
} sampler;

void sampler_start(const char *folder)
{
	sampler.has_proc = proc_files_are_usable();
	sampler.links = g_hash_table_new(NULL, NULL);
	walker_init(folder);
}

void sampler_stop(void)
{
	while (sampler.processes.head)
		sampler_remove(sampler.processes.head->data);
	g_clear_pointer(&sampler.links, g_hash_table_unref);
	walker_deinit();
}

SampledProcess *sampler_add(pid_t pid, struct arena *arena)
{
	if (!sampler.has_proc || pid <= 0) {
		if (arena)
			CMM_STORE_SHARED(arena->lives.sampler.obstacle, LOOK_NO_PROC);
		return NULL;
	}

	SampledProcess *process = sampled_process_new(pid, arena);

	g_queue_push_head(&sampler.processes, process);
	g_hash_table_insert(sampler.links, process, sampler.processes.head);
	return process;
}

void sampler_note_outside(const struct arena *arena)
{
	for (const GList *link = sampler.processes.head; link; link = link->next) {
		SampledProcess *process = link->data;

		process->link.is_outside |= process->link.mapped == arena;
	}
}

void sampler_remove(SampledProcess *process)
{
	if (!process)
		return;
	g_queue_delete_link(&sampler.processes, g_hash_table_lookup(sampler.links, process));
	g_hash_table_remove(sampler.links, process);
	sampled_process_free(process);
}

void sampler_follow(const GArray *pids)
{
	g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL);
	GHashTableIter iterator;

	for (unsigned i = 0; i < pids->len; i++)
		g_hash_table_add(wanted, GINT_TO_POINTER(g_array_index(pids, pid_t, i)));
	for (GList *link = sampler.processes.head, *next; link; link = next) {
		SampledProcess *process = link->data;

		next = link->next;
		if (!g_hash_table_remove(wanted, GINT_TO_POINTER(process->pid)))
			sampler_remove(process);
	}
	g_hash_table_iter_init(&iterator, wanted);
	for (void *pid; g_hash_table_iter_next(&iterator, &pid, NULL);)
		sampler_add(GPOINTER_TO_INT(pid), NULL);
}

static uint64_t own_cpu_ns(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return timespec_to_ns(used);
}

void sampler_run(void)
{
	uint64_t now = clock_monotonic_ns();

	if (now < sampler.next_round || now < sampler.paid_until || !sampler.processes.length)
		return;

	uint64_t deadline = now + ROUND_DURATION_MAX_NS;
	uint64_t used_before = own_cpu_ns();

	for (unsigned left = sampler.processes.length; left > 0; left--) {
		GList *link = g_queue_pop_head_link(&sampler.processes);

		g_queue_push_tail_link(&sampler.processes, link);
		sampled_process_visit(link->data, deadline);
		if (clock_monotonic_ns() > deadline)
			break;
	}
	sampler.next_round = now + g_random_int_range(ROUND_INTERVAL_MIN_NS, ROUND_INTERVAL_MAX_NS);
	sampler.paid_until =
		MAX(sampler.paid_until, now - MIN(now, SAVINGS_MAX_NS * BUDGET_RATIO)) +
		(own_cpu_ns() - used_before) * BUDGET_RATIO;
}

uint64_t sampler_rest_ns(const SampledProcess *process)
{
	return CLAMP(sampled_process_clock_interval(process) / 2, ROUND_INTERVAL_MAX_NS,
		     REST_MAX_NS);
}

uint64_t sampler_still_since(const SampledProcess *process)
{
	if (!process || !process->is_still ||
	    clock_monotonic_ns() > process->link.status.heartbeat + 2 * ROUND_INTERVAL_MAX_NS)
		return 0;
	return process->still_since;
}

pid_t sampler_find_forbidden(void)
{
	for (const GList *link = sampler.processes.head; link; link = link->next) {
		const SampledProcess *process = link->data;

		if (process->is_forbidden)
			return process->pid;
	}
	return 0;
}
