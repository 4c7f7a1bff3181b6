/* Makes a finding of each lock that matters, and recognizes the usual reasons for the waiting. */
#include <string.h>

#include "analysis/findings/holding.h"
#include "analysis/profile/sort.h"
#include "analysis/subjects/heap/heap-profile.h"
#include "analysis/subjects/locks/lock-output.h"

/* A longer name, or one that a shell would need quoted, is given to --lock by its rank. */
#define OPTION_NAME_MAX 24
#define OPTION_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.:"

/*
 * Shares of the holders' time leave out the time without a CPU, so that a busy machine does not
 * change the diagnosis.
 */
#define BLOCKING_PERCENT_MIN 40
#define ALLOCATION_PERCENT_MIN 20
#define WITH_CPU_PERCENT_MIN 20

/* No allocator is faster than this, with the page faults for the memory that it hands out. */
#define NS_PER_ALLOCATION 20
#define BYTES_PER_NS 8

#define CONVOY_THREADS_MIN 3
#define CONVOY_HANDOFFS_MIN 100
#define CONVOY_HOLD_MAX_NS (500 * NS_PER_US)
#define CONVOY_QUEUE_MIN 1.5

/* A few readers slip in while a writer is still on its way to the kernel. */
#define OVERTAKES_PER_WAIT_MIN 4
#define OVERTAKES_MIN 10

#define WAKE_UP_PERCENT_SHOWN 20
#define SMALL_LOCKS_SHOWN 3

/* What is known about the lock that a finding is about. */
typedef struct {
	const Finder *finder;
	Finding *finding;
	const LockRow *row;
	const Holding *holding;
	const HolderRow *holder; /* The one to blame, or NULL if none is known. */
	const WaiterRow *waiter; /* The one to show, or NULL. */
	Doing doing;             /* What to show of the holder, or DOINGS. */
} Diagnosis;

static bool in_same_function(const Stack *first, const Stack *second)
{
	return own_frame(first) == own_frame(second) ||
	       frame_same_function(own_frame(first), own_frame(second));
}

static uint64_t blame_of_function(const LockRow *row, const Stack *stack)
{
	uint64_t ns = 0;

	for_each_item(const HolderRow *, holder, row->holders) {
		if (holder->kind == CAUSE_THREAD && in_same_function(holder->stack, stack))
			ns += holder->blame_ns;
	}
	return ns;
}

static uint64_t blame_of_kind(const LockRow *row, CauseKind kind)
{
	uint64_t ns = 0;

	for_each_item(const HolderRow *, holder, row->holders)
		ns += holder->kind == kind ? holder->blame_ns : 0;
	return ns;
}

/* Returns the holder with that stack if there is one, or else the largest of the worst function. */
static const HolderRow *find_holder(const LockRow *row, const Stack *wanted)
{
	const HolderRow *worst = NULL;
	uint64_t most_ns = 0;

	for_each_item(const HolderRow *, holder, row->holders) {
		if (holder->kind == CAUSE_THREAD && holder->stack == wanted)
			return holder;
	}
	/* Comparing every pair would take too long, and the holders are sorted. */
	for (unsigned i = 0; i < MIN(row->holders->len, 20); i++) {
		const HolderRow *holder = row->holders->pdata[i];
		uint64_t ns =
			holder->kind == CAUSE_THREAD ? blame_of_function(row, holder->stack) : 0;

		if (ns > most_ns) {
			worst = holder;
			most_ns = ns;
		}
	}
	return worst;
}

static const WaiterRow *find_waiter(const LockRow *row, const PathLink *link)
{
	for_each_item(const WaiterRow *, waiter, row->waiters) {
		if (link && waiter->stack == link->stack)
			return waiter;
	}
	return row->waiters->len ? row->waiters->pdata[0] : NULL;
}

static unsigned count_waiting_threads(const LockRow *row)
{
	ThreadSet threads = { 0 };

	for_each_item(const WaiterRow *, waiter, row->waiters)
		thread_set_merge(&threads, &waiter->threads);

	unsigned count = threads.count;

	thread_set_clear(&threads);
	return count;
}

static uint64_t time_with_cpu(const Holding *holding)
{
	return holding->total_ns - holding->doings[DOING_RUNNABLE].ns;
}

static bool mostly_does(const Holding *holding, Doing doing, unsigned percent)
{
	uint64_t ns = holding->doings[doing].ns;

	return ns && ns >= time_with_cpu(holding) / 100 * percent && ns >= holding->total_ns / 20;
}

static void show_doing(Diagnosis *diagnosis, Doing doing)
{
	diagnosis->doing = doing;
	diagnosis->holder = find_holder(diagnosis->row, diagnosis->holding->doings[doing].holder);
}

static bool diagnose(const Diagnosis *diagnosis, const char *code, const char *title,
		     const char *cure)
{
	diagnosis->finding->code = code;
	diagnosis->finding->title = title;
	diagnosis->finding->cure = cure;
	diagnosis->finding->is_disease = true;
	return true;
}

static bool check_starved_writer(Diagnosis *diagnosis)
{
	const Finder *finder = diagnosis->finder;
	const LockRow *row = diagnosis->row;
	const WaiterRow *writer = diagnosis->waiter;

	if (!writer || writer->reader || !diagnosis->holder || !diagnosis->holder->reader ||
	    writer->overtakes < MAX(OVERTAKES_MIN, writer->waits * OVERTAKES_PER_WAIT_MIN))
		return false;
	finding_add_evidence(diagnosis->finding, "overtaken", NULL,
			     finder_text(finder, "by %s readers that came later, in %s wait%s",
					 finder_amount(finder, writer->overtakes, UNIT_COUNT),
					 finder_amount(finder, writer->waits, UNIT_COUNT),
					 format_plural(writer->waits)));
	return diagnose(diagnosis, "starved-writer",
			finder_text(finder, "readers starve a writer of %s", row->name),
			"Make the lock prefer writers, as pthread_rwlockattr_setkind_np can.");
}

static bool check_blocking_holder(Diagnosis *diagnosis)
{
	static const struct {
		const char *code;
		const char *cure;
	} diseases[] = {
		[DOING_IO] = { "io-under-lock", "Move the I/O out of the lock." },
		[DOING_SLEEP] = { "sleep-under-lock", "Release the lock before sleeping." },
		[DOING_WAIT] = { "wait-under-lock", "Release the lock before waiting." },
	};

	for (Doing doing = 0; doing < G_N_ELEMENTS(diseases); doing++) {
		const DoingTime *time = &diagnosis->holding->doings[doing];

		if (!mostly_does(diagnosis->holding, doing, BLOCKING_PERCENT_MIN))
			continue;
		show_doing(diagnosis, doing);

		/* The name of a file or a peer would make the title too long. */
		const char *object = doing == DOING_WAIT ? time->object : NULL;

		return diagnose(diagnosis, diseases[doing].code,
				finder_text(diagnosis->finder, "%s is held during %s",
					    diagnosis->row->name,
					    finder_call(diagnosis->finder, time->kind, object)),
				diseases[doing].cure);
	}
	return false;
}

static const HeapUnderLock *allocated_by(const HolderRow *holder)
{
	for_each_element(const HolderDetail *, detail, holder->details) {
		if (detail->kind == &heap_allocated_detail)
			return detail->data;
	}
	return NULL;
}

/*
 * A few allocations in a long hold do no harm. The samples show whether they take a real share of
 * it. So do their number and size, because the holds that were waited for fit in the run.
 */
static bool check_allocation(Diagnosis *diagnosis)
{
	const Finder *finder = diagnosis->finder;
	const Holding *holding = diagnosis->holding;
	bool is_sampled = mostly_does(holding, DOING_ALLOCATION, ALLOCATION_PERCENT_MIN) &&
			  holding->doings[DOING_ALLOCATION].ns >= finder->least_ns / 2;

	if (is_sampled)
		show_doing(diagnosis, DOING_ALLOCATION);

	const HeapUnderLock *under = diagnosis->holder ? allocated_by(diagnosis->holder) : NULL;

	if (under && !is_sampled) {
		double held_ns = (double)MIN(diagnosis->holder->blame_ns,
					     profile_duration_ns(finder->profile));
		double least_ns = (double)under->count.value * NS_PER_ALLOCATION +
				  (double)under->bytes.value / BYTES_PER_NS;

		if (finder->running_ns)
			held_ns = MIN(held_ns, (double)finder->running_ns);
		if (least_ns < held_ns / 100 * ALLOCATION_PERCENT_MIN)
			return false;
	}
	if (under && under->stacks->len) {
		g_autofree char *count =
			format_figure(under->count.value, UNIT_COUNT, estimate_error(under->count));
		g_autofree char *bytes =
			format_figure(under->bytes.value, UNIT_BYTES, estimate_error(under->bytes));

		finding_add_evidence(diagnosis->finding, "allocated",
				     ((const HeapStackAmount *)under->stacks->pdata[0])->stack,
				     finder_text(finder, "%s blocks, %s", count, bytes));
		diagnosis->doing = DOINGS;
	}
	return (under || is_sampled) &&
	       diagnose(diagnosis, "allocation-under-lock",
			finder_text(finder, "%s is held during allocation", diagnosis->row->name),
			"Allocate before taking the lock, and free after releasing it.");
}

static bool check_spinlock(Diagnosis *diagnosis)
{
	return wait_kind_of(diagnosis->row->kind)->spins &&
	       diagnose(diagnosis, "spinning",
			finder_text(diagnosis->finder, "threads spin on %s", diagnosis->row->name),
			"Use a mutex, so that waiting threads give up their CPUs.");
}

/* In a convoy the threads that wait are those that hold, each for a moment, again and again. */
static bool check_convoy(Diagnosis *diagnosis)
{
	const Finder *finder = diagnosis->finder;
	const LockRow *row = diagnosis->row;
	double queue = (double)row->wait_ns / (double)MAX(profile_duration_ns(finder->profile), 1);
	unsigned threads = count_waiting_threads(row);

	if (!diagnosis->holder || diagnosis->holder->threads.count < CONVOY_THREADS_MIN ||
	    threads < CONVOY_THREADS_MIN || queue < CONVOY_QUEUE_MIN ||
	    row->handoffs < CONVOY_HANDOFFS_MIN || row->median_hold_ns > CONVOY_HOLD_MAX_NS)
		return false;
	finding_add_evidence(diagnosis->finding, "queue", NULL,
			     finder_text(finder,
					 "%.1f threads on average, although a typical hold is %s",
					 queue, finder_duration(finder, row->median_hold_ns)));
	return diagnose(diagnosis, "convoy",
			finder_text(finder, "threads form a convoy at %s", row->name),
			"Split the lock, or do more work each time that it is taken.");
}

static void describe_plain(Diagnosis *diagnosis)
{
	const Finder *finder = diagnosis->finder;
	const Holding *holding = diagnosis->holding;
	Finding *finding = diagnosis->finding;

	if (mostly_does(holding, DOING_WORK, BLOCKING_PERCENT_MIN))
		show_doing(diagnosis, DOING_WORK);
	finding->title = finder_text(finder, "threads wait for %s", diagnosis->row->name);
	if (time_with_cpu(holding) + holding->unknown_ns <
	    (holding->total_ns + holding->unknown_ns) / 100 * WITH_CPU_PERCENT_MIN)
		finding->cure = "Its holders and waiters mostly had no CPU, so cure that first.";
	else if (diagnosis->holder)
		finding->cure = "Hold the lock for less time, or split it.";
}

static void add_holder(const Diagnosis *diagnosis)
{
	const Finder *finder = diagnosis->finder;
	const LockRow *row = diagnosis->row;
	const HolderRow *holder = diagnosis->holder;
	Evidence evidence = { "held by", NULL, "a thread that was not seen" };

	if (holder) {
		evidence.stack = holder->stack;
		evidence.remark =
			finder_text(finder, "%s of the waiting",
				    finder_percent(finder, blame_of_function(row, holder->stack),
						   row->wait_ns));
	}
	g_array_prepend_val(diagnosis->finding->evidence, evidence);
	if (row->parts->len > 1)
		finding_add_evidence(
			diagnosis->finding, "hosts", NULL,
			finder_text(finder, "%u, of which %s waited most", row->parts->len,
				    ((const LockPart *)row->parts->pdata[0])->process->host));
	else if (!row->shared && finder_process(finder, row->process))
		finding_add_evidence(diagnosis->finding, "process", NULL,
				     finder_process(finder, row->process));
}

static void add_doing(const Diagnosis *diagnosis)
{
	const Finder *finder = diagnosis->finder;
	const DoingTime *time = &diagnosis->holding->doings[diagnosis->doing];
	const char *share = finder_percent(finder, time->ns, diagnosis->holding->total_ns);

	if (diagnosis->doing <= DOING_WAIT)
		finding_add_evidence(diagnosis->finding, "blocked in", time->stack,
				     finder_text(finder, "%s in %s%s", share,
						 finder_call(finder, time->kind, time->object),
						 time->has_other_objects ? " and others" : ""));
	else if (time->stack)
		finding_add_evidence(diagnosis->finding, "ran in", time->stack,
				     finder_text(finder, "%s %s", share,
						 diagnosis->doing == DOING_WORK
							 ? "on the CPU"
							 : "in the allocator"));
}

static void add_waiters(const Diagnosis *diagnosis)
{
	const Finder *finder = diagnosis->finder;
	const LockRow *row = diagnosis->row;
	const PathLink *link = diagnosis->holding->link;
	uint64_t wakeup_ns = blame_of_kind(row, CAUSE_WAKE_UP);
	g_autoptr(GString) who = g_string_new(NULL);

	if (!diagnosis->waiter)
		return;
	format_threads(&diagnosis->waiter->threads, who);
	finding_add_evidence(diagnosis->finding, "waited in", diagnosis->waiter->stack,
			     finder_text(finder, "%s%sp99 %s", who->str, who->len ? ", " : "",
					 finder_duration(finder, row->p99_ns)));
	if (wakeup_ns >= row->wait_ns / 100 * WAKE_UP_PERCENT_SHOWN)
		finding_add_evidence(
			diagnosis->finding, "wake-up", NULL,
			finder_text(
				finder,
				"for %s of the waiting the lock was free, and no waiter ran yet",
				finder_percent(finder, wakeup_ns, row->wait_ns)));
	if (link && link->depth > 2 && diagnosis->finding->effect == EFFECT_PATH) {
		g_autofree char *chain = path_describe_chain(finder->path, link);

		finding_add_evidence(diagnosis->finding, "delays", NULL,
				     finder_text(finder, "%s", chain));
	}
}

static unsigned count_named(const GPtrArray *rows, const char *name)
{
	unsigned count = 0;

	for_each_item(const LockRow *, row, rows)
		count += g_str_equal(row->name, name);
	return count;
}

static const char *format_option(const Finder *finder, const LockRow *row, unsigned rank)
{
	const LockProfile *locks = lock_profile(finder->profile);
	const char *name = row->name;

	if (strlen(name) <= OPTION_NAME_MAX && !name[strspn(name, OPTION_CHARACTERS)] &&
	    name[strspn(name, "w" G_CSET_DIGITS)] &&
	    count_named(locks->locks, name) + count_named(locks->waits, name) == 1)
		return finder_text(finder, "--lock=%s", name);
	return finder_text(finder, "--lock=%u", rank);
}

/* Returns false if the lock is too small for a finding. */
static bool add_lock(Finder *finder, Holding *holding, unsigned rank)
{
	const LockRow *row = holding->row;
	Finding *finding = finder_add_time(finder, "contention", holding->path_ns, row->wait_ns);

	if (!finding)
		return false;
	if (finding->effect != EFFECT_PATH)
		holding_count_all_waits(holding);

	const PathLink *link = finding->effect == EFFECT_PATH ? holding->link : NULL;
	Diagnosis diagnosis = { finder,
				finding,
				row,
				holding,
				find_holder(row, link ? link->waker_stack : NULL),
				find_waiter(row, link),
				DOINGS };

	finding->report = &lock_report;
	finding->option = format_option(finder, row, rank);
	finding->metric = &lock_blame_metric;
	finding->lock = row;
	if (!check_starved_writer(&diagnosis) && !check_blocking_holder(&diagnosis) &&
	    !check_allocation(&diagnosis) && !check_spinlock(&diagnosis) &&
	    !check_convoy(&diagnosis))
		describe_plain(&diagnosis);
	add_holder(&diagnosis);
	if (diagnosis.doing != DOINGS)
		add_doing(&diagnosis);
	add_waiters(&diagnosis);
	return true;
}

/* Adds one finding for the locks on the path that are each too small for one. */
static void add_small_locks(Finder *finder, GPtrArray *holdings, bool has_singles)
{
	uint64_t ns = 0;

	for_each_item(const Holding *, holding, holdings)
		ns += holding->path_ns;

	Finding *finding = finder_add_time(finder, "spread", ns, 0);

	if (!finding)
		return;
	finding->title = finder_text(finder, "waits for %u %slocks", holdings->len,
				     has_singles ? "other " : "");
	finding->report = &lock_report;
	finding->metric = &lock_blame_metric;
	sort_by_size(holdings, Holding, path_ns);
	for (unsigned i = 0; i < MIN(holdings->len, SMALL_LOCKS_SHOWN); i++) {
		const Holding *holding = holdings->pdata[i];
		const WaiterRow *waiter = find_waiter(holding->row, holding->link);

		finding_add_evidence(finding, "waited in", waiter ? waiter->stack : NULL,
				     finder_text(finder, "%s for %s",
						 finder_duration(finder, holding->path_ns),
						 holding->row->name));
	}
}

/* The waits that never ended say nothing that the deadlock does not. */
static bool is_in_deadlock(const LockProfile *locks, const LockRow *row)
{
	for_each_item(const Deadlock *, deadlock, locks->deadlocks) {
		for_each_item(const StuckThread *, stuck, deadlock->threads) {
			if (!stuck->exited && g_str_equal(stuck->wants.lock, row->name))
				return true;
		}
	}
	return false;
}

void find_contention(Finder *finder)
{
	const LockProfile *locks = lock_profile(finder->profile);
	g_autoptr(GHashTable) holdings = holdings_on_path(finder);
	g_autoptr(GPtrArray) small = g_ptr_array_new();
	bool has_singles = false;

	for_each_item(const LockRow *, row, locks->locks) {
		Holding off_path = { .row = row };
		Holding *on_path = g_hash_table_lookup(holdings, row);

		if (row->unfinished && is_in_deadlock(locks, row))
			continue;
		if (add_lock(finder, on_path ?: &off_path, row_index + 1))
			has_singles = true;
		else if (on_path)
			g_ptr_array_add(small, on_path);
	}
	add_small_locks(finder, small, has_singles);
}
