/*
 * Finds threads that wait on the CPU: in a loop that only watches memory, that yields, or that
 * tries a lock again and again. A pthread spinlock is a lock, and is left to contention.c.
 */
#include "analysis/findings/finder.h"
#include "analysis/findings/spin-loop.h"
#include "analysis/profile/sort.h"
#include "analysis/subjects/cpu/cpu-profile.h"
#include "analysis/symbols/binary.h"

/* A line at which this many try-locks failed is a loop around the try-lock. */
#define FAILED_TRIES_MIN 10000

/* Smaller stacks are not looked at, because that takes decoding. */
#define STACKS_EXAMINED 200

/* The samples of one function that show it spinning. */
typedef struct {
	const Stack *stack; /* The largest. */
	const char *how;
	uint64_t ns;
	ThreadSet threads;
} Spinner;

static void free_spinner(void *spinner)
{
	thread_set_clear(&((Spinner *)spinner)->threads);
	g_free(spinner);
}

static bool is_in_spin_loop(const Frame *frame)
{
	Imports *imports = frame->binary ? binary_imports(frame->binary) : NULL;

	if (!imports || frame_is_in_c_runtime(frame))
		return false;
	for_each_item(const CodeSection *, section, imports_code_sections(imports)) {
		if (spin_loop_has(section, frame->address))
			return true;
	}
	return false;
}

static bool is_in_yield(const Stack *stack)
{
	for (size_t i = 0; i < MAX(stack_first_own(stack), 1); i++) {
		const char *function = stack->frames[i]->place.function;

		if (function && frame_is_in_c_runtime(stack->frames[i]) &&
		    g_str_has_suffix(function, "sched_yield"))
			return true;
	}
	return false;
}

/* Returns a table from the frame of each line that retries a lock to the lock's row. */
static GHashTable *list_retries(const Profile *profile)
{
	GHashTable *retries = g_hash_table_new(NULL, NULL);

	for_each_item(LockRow *, row, lock_profile(profile)->locks) {
		for_each_item(const SiteRow *, site, row->sites) {
			if (site->tally.failed_tries >= FAILED_TRIES_MIN)
				g_hash_table_insert(retries, (void *)own_frame(site->stack), row);
		}
	}
	return retries;
}

/* Says how the thread spun, or returns NULL if it did not. */
static const char *explain(const Finder *finder, GHashTable *retries, const Stack *stack)
{
	const LockRow *tried =
		g_hash_table_lookup(retries, own_frame(finder_unlabelled(finder, stack)));

	if (tried)
		return finder_text(finder, "%s tries of %s failed",
				   finder_amount(finder, tried->tally.failed_tries, UNIT_COUNT),
				   tried->name);
	if (is_in_yield(stack))
		return "it calls sched_yield in a loop";
	return is_in_spin_loop(stack->frames[0]) ? "the loop only watches memory" : NULL;
}

static Spinner *find_spinner(GPtrArray *spinners, const Stack *stack, const char *how)
{
	for_each_item(Spinner *, known, spinners) {
		if (own_frame(known->stack) == own_frame(stack) ||
		    frame_same_function(own_frame(known->stack), own_frame(stack)))
			return known;
	}
	g_ptr_array_add(spinners, g_memdup2(&(Spinner){ stack, how, .ns = 0 }, sizeof(Spinner)));
	return spinners->pdata[spinners->len - 1];
}

/* @frames leads from each line that spins to its Spinner. */
static uint64_t time_on_path(const Finder *finder, GHashTable *frames, const Spinner *spinner)
{
	uint64_t ns = 0;

	if (!finder->path)
		return 0;
	for_each_item(const PathCost *, cost, finder->path->costs) {
		if (cost->step.state == STATE_RUNNING &&
		    g_hash_table_lookup(frames, own_frame(finder_unlabelled(
							finder, cost->step.stack))) == spinner)
			ns += cost->ns;
	}
	return ns;
}

static void add_spinner(Finder *finder, GHashTable *frames, const Spinner *spinner)
{
	uint64_t path_ns = time_on_path(finder, frames, spinner);
	Finding *finding = finder_add_time(finder, "spinning", path_ns, spinner->ns);
	g_autoptr(GString) who = g_string_new(NULL);

	if (!finding)
		return;
	format_threads(&spinner->threads, who);
	finding->title = finder_text(finder, "%s spin%s in %s", who->len ? who->str : "a thread",
				     spinner->threads.count > 1 ? "" : "s",
				     finder_function(finder, spinner->stack));
	finding->cure = "Block on a condition variable or a futex instead of polling.";
	finding->is_estimate = true;
	finding->is_disease = true;
	finding->report = &cpu_report;
	finding->metric = &cpu_metric;
	finding_add_evidence(finding, "spun in", spinner->stack, spinner->how);
	for_each_key(Frame *, frame, frames) {
		if (g_hash_table_lookup(frames, frame) == spinner)
			g_hash_table_insert(finder->explained, frame, finding);
	}
}

void find_spinning(Finder *finder)
{
	const CpuProfile *cpu = cpu_profile(finder->profile);

	if (!cpu)
		return;

	g_autoptr(GHashTable) retries = list_retries(finder->profile);
	g_autoptr(GHashTable) frames = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) spinners = g_ptr_array_new_with_free_func(free_spinner);

	for (unsigned i = 0; i < MIN(cpu->stacks->len, STACKS_EXAMINED); i++) {
		const CpuStack *row = cpu->stacks->pdata[i];
		const char *how = explain(finder, retries, row->stack);

		if (!how)
			continue;

		const Stack *stack = finder_unlabelled(finder, row->stack);
		Spinner *spinner = find_spinner(spinners, stack, how);

		spinner->ns += row->cpu_ns;
		thread_set_merge(&spinner->threads, &row->threads);
		g_hash_table_insert(frames, (void *)own_frame(stack), spinner);
	}
	for_each_item(const Spinner *, spinner, spinners)
		add_spinner(finder, frames, spinner);
}
