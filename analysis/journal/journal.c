#include "analysis/journal/journal.h"

#include "analysis/journal/backlog.h"
#include "analysis/journal/name-cache.h"
#include "analysis/journal/queues.h"
#include "analysis/locks/shared-locks.h"
#include "analysis/model/subject.h"
#include "weft/clock.h"

/* A trace whose watermarks were not enabled, or were lost, must not be held whole. */
#define ENTRIES_MAX (1 << 22)

/* By then it is known whether a process has weft:* events too, and where its modules are. */
#define CLASSIC_DELAY_NS (2 * NS_PER_S)

/* A wait that ends with the trace lies inside the calls that do. */
enum {
	QUEUE_LOCKS,
	QUEUE_HEAP,
	QUEUE_CALLS,
	QUEUES
};

struct lock_entry {
	uint64_t time;
	Stretch stretch;
};

struct heap_entry {
	uint64_t time;
	uint64_t address;
	uint64_t size;
	uint64_t live_bytes;
	uint32_t stack;
	MomentKind kind;
};

struct call_entry {
	uint64_t time;
	const Frame *frame;
	uint32_t stack;
	bool is_exit;
	bool unfinished;
};

struct open_call {
	uint64_t time;
	const Frame *frame;
};

struct thread {
	struct Journal *journal;
	ThreadName name;
	bool selected;
	Queue queues[QUEUES];
	GArray *calls;       /* Those that are open, outermost first. */
	unsigned calls_told; /* The others began outside the selection. */
	uint64_t latest;
};

typedef struct Journal {
	Image *image;
	const Listener *listener;
	NameCache *names;
	GHashTable *threads; /* By tid: those with entries or open calls. */
	struct thread *last_thread;
	size_t entries;
	uint64_t from; /* The selected time. */
	uint64_t to;
	SharedLocks *shared; /* If the image uses shared locks. */
	Backlog *backlog;    /* Theirs; or its own, if the image is the one that sweeps them. */
} Journal;

static int64_t to_epoch(const Journal *journal, uint64_t time)
{
	return (int64_t)((uint64_t)journal->image->origin_ns + time);
}

static void tell(const Journal *journal, Moment *moment)
{
	moment->zero_ns = journal->image->profile->began_ns;
	if (!(journal->listener->kinds & MOMENT_BIT(moment->kind)))
		return;
	if (journal->backlog)
		backlog_add(journal->backlog, moment);
	else
		journal->listener->hear(moment, journal->listener->data);
}

static Moment describe(const struct thread *thread, MomentKind kind, uint64_t time)
{
	return (Moment){ .kind = kind,
			 .process = thread->journal->image->process,
			 .thread = thread->name,
			 .time_ns = to_epoch(thread->journal, time) };
}

/* Tells of the calls that are open at @time, unless it has. */
static void tell_entries(struct thread *thread, uint64_t time)
{
	const Journal *journal = thread->journal;

	if (!thread->selected || time < journal->from)
		return;
	for (; thread->calls_told < thread->calls->len; thread->calls_told++) {
		struct open_call *call =
			&g_array_index(thread->calls, struct open_call, thread->calls_told);

		if (call->time > journal->to)
			return;
		call->time = MAX(call->time, journal->from);

		Moment moment = describe(thread, MOMENT_ENTER, call->time);

		moment.frame = call->frame;
		tell(journal, &moment);
	}
}

static void close_call(struct thread *thread, uint64_t time, bool unfinished)
{
	const Journal *journal = thread->journal;
	unsigned index = thread->calls->len - 1;
	const struct open_call *call = &g_array_index(thread->calls, struct open_call, index);

	tell_entries(thread, time);
	if (index < thread->calls_told) {
		uint64_t end = MAX(MIN(time, journal->to), call->time);
		Moment moment = describe(thread, MOMENT_EXIT, end);

		moment.frame = call->frame;
		moment.duration_ns = end - call->time;
		moment.unfinished = unfinished || time > journal->to;
		tell(journal, &moment);
		thread->calls_told = index;
	}
	g_array_set_size(thread->calls, index);
}

static void read_call(void *owner, const void *pointer)
{
	const struct call_entry *entry = pointer;
	struct thread *thread = owner;
	struct open_call call = { MAX(entry->time, thread->latest), entry->frame };

	thread->latest = call.time;
	if (entry->is_exit) {
		if (thread->calls->len)
			close_call(thread, call.time, entry->unfinished);
		return;
	}
	if (!call.frame) {
		const Stack *site = name_cache_stack(thread->journal->names, entry->stack);

		call.frame = site->frames[site->depth - 1];
	}
	g_array_append_val(thread->calls, call);
	tell_entries(thread, call.time);
}

static void read_heap(void *owner, const void *pointer)
{
	const struct heap_entry *entry = pointer;
	struct thread *thread = owner;
	Moment moment = describe(thread, entry->kind, entry->time);

	if (!thread->selected)
		return;
	tell_entries(thread, entry->time);
	if (entry->kind == MOMENT_ALLOCATION || entry->stack)
		moment.stack = name_cache_stack(thread->journal->names, entry->stack);
	moment.address = entry->address;
	moment.size = entry->size;
	moment.live_bytes = entry->live_bytes;
	tell(thread->journal, &moment);
}

static const Process *process_of(const Journal *journal, int32_t tid)
{
	const Process *process = journal->backlog && !journal->shared
					 ? backlog_process(journal->backlog, tid)
					 : NULL;

	return process ? process : journal->image->process;
}

/* The sweep has applied the selection. */
static void read_lock(void *owner, const void *entry)
{
	const Stretch *stretch = &((const struct lock_entry *)entry)->stretch;
	struct thread *thread = owner;
	Journal *journal = thread->journal;
	const LockName *name = name_cache_lock(journal->names, stretch->ledger);

	if (name->is_tracers)
		return;

	Moment moment = {
		.kind = stretch->is_hold ? MOMENT_HOLD : MOMENT_WAIT,
		.process = process_of(journal, stretch->thread.tid),
		.thread = stretch->thread,
		.time_ns = to_epoch(journal, stretch->from),
		.duration_ns = stretch->to - stretch->from,
		.stack = stretch->is_hold ? name_cache_party(journal->names, stretch->party)
					  : name_cache_stack(journal->names, stretch->party.stack),
		.address = stretch->address & ADDRESS_MASK,
		.lock = name->name,
		.lock_group = name->group,
		.lock_kind = stretch->ledger->origin.lock.kind,
		.holder = stretch->holder,
		.holder_process = process_of(journal, stretch->holder.tid),
		.released_ns = stretch->released ? to_epoch(journal, stretch->released) : 0,
		.reader = stretch->party.reader,
		.timed_out = stretch->timed_out,
		.unfinished = stretch->unfinished,
	};

	/* With neither id it would be named as a thread's exit, which only a join waits for. */
	if (stretch->holder_party.stack || stretch->holder_party.site ||
	    (stretch->holder.tid && moment.lock_kind == LOCK_JOIN))
		moment.holder_stack = name_cache_party(journal->names, stretch->holder_party);
	tell_entries(thread, stretch->to);
	tell(journal, &moment);
}

static void free_thread(void *pointer)
{
	struct thread *thread = pointer;

	for (int queue = 0; queue < QUEUES; queue++)
		queue_clear(&thread->queues[queue]);
	g_array_unref(thread->calls);
	g_free(thread);
}

static struct thread *get_thread(Journal *journal, int32_t tid)
{
	struct thread *thread = g_hash_table_lookup(journal->threads, GINT_TO_POINTER(tid));

	if (thread)
		return thread;
	thread = g_new(struct thread, 1);
	*thread = (struct thread){
		.journal = journal,
		.name.tid = tid,
		.calls = g_array_new(false, false, sizeof(struct open_call)),
	};
	thread->queues[QUEUE_LOCKS] =
		(Queue){ .entry_size = sizeof(struct lock_entry), .read = read_lock };
	thread->queues[QUEUE_HEAP] =
		(Queue){ .entry_size = sizeof(struct heap_entry), .read = read_heap };
	thread->queues[QUEUE_CALLS] =
		(Queue){ .entry_size = sizeof(struct call_entry), .read = read_call };
	for (int queue = 0; queue < QUEUES; queue++) {
		thread->queues[queue].owner = thread;
		thread->queues[queue].rank = queue;
	}
	g_hash_table_insert(journal->threads, GINT_TO_POINTER(tid), thread);
	return thread;
}

static bool is_known_better(const Image *image)
{
	const GPtrArray *processes = image->profile->processes;
	const Process *process = image->process;

	for (unsigned i = 0; process->classic && i < processes->len; i++) {
		const Process *other = processes->pdata[i];

		if (!other->classic && other->host == process->host &&
		    (!process->pid || other->pid == process->pid))
			return true;
	}
	return false;
}

static void add_queues(void *tid, void *pointer, void *queues)
{
	struct thread *thread = pointer;
	const Contention *contention = thread->journal->image->contention;
	ThreadName name = contention_thread(contention, GPOINTER_TO_INT(tid));

	/* The sweep forgets a thread that has been quiet. */
	if (name.name[0])
		thread->name = name;
	thread->selected = contention_selects_thread(contention, &thread->name);
	for (int queue = 0; queue < QUEUES; queue++)
		g_ptr_array_add(queues, &thread->queues[queue]);
}

/* Returns whether it has nothing left to keep. */
static gboolean catch_up(void *tid, void *pointer, void *last)
{
	struct thread *thread = pointer;
	bool idle = thread->calls->len == 0;

	(void)tid;
	tell_entries(thread, *(const uint64_t *)last);
	for (int queue = 0; queue < QUEUES; queue++)
		idle &= queue_is_empty(&thread->queues[queue]);
	return idle;
}

static void merge(Journal *journal, uint64_t last)
{
	g_autoptr(GPtrArray) queues = g_ptr_array_new();

	g_hash_table_foreach(journal->threads, add_queues, queues);
	journal->entries -= queues_merge((Queue **)queues->pdata, queues->len, last);
}

static void tell_through(Journal *journal, uint64_t last, uint64_t reached)
{
	journal->last_thread = NULL;
	if (is_known_better(journal->image)) {
		g_hash_table_remove_all(journal->threads);
		journal->entries = 0;
		return;
	}
	merge(journal, last);
	g_hash_table_foreach_remove(journal->threads, catch_up, &reached);
}

static void *append(Journal *journal, int32_t tid, int queue)
{
	if (journal->entries >= ENTRIES_MAX)
		tell_through(journal, UINT64_MAX, 0);
	if (!journal->last_thread || journal->last_thread->name.tid != tid)
		journal->last_thread = get_thread(journal, tid);
	journal->entries++;
	return queue_append(&journal->last_thread->queues[queue]);
}

static void add_stretch(const Stretch *stretch, void *data)
{
	Journal *journal = data;

	if (journal_wants(journal->image, stretch->is_hold ? MOMENT_HOLD : MOMENT_WAIT))
		*(struct lock_entry *)append(journal, stretch->thread.tid, QUEUE_LOCKS) =
			(struct lock_entry){ stretch->to, *stretch };
}

void journal_begin(Image *image)
{
	const Listener *listener = image->profile->selection.listener;

	if (!listener || image->left_out)
		return;
	if (!image->journal) {
		image->journal = g_new(Journal, 1);
		*image->journal = (Journal){
			.image = image,
			.listener = listener,
			.names = name_cache_new(image),
			.threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread),
		};
	}
	image->journal->from = contention_clip(image->contention, 0);
	image->journal->to = contention_clip(image->contention, UINT64_MAX);
	if (journal_wants(image, MOMENT_WAIT) || journal_wants(image, MOMENT_HOLD))
		contention_observe(image->contention, add_stretch, image->journal);
}

void journal_add(Image *image, const RawMoment *moment)
{
	Journal *journal = image->journal;

	if (!journal)
		return;
	if (moment->kind == MOMENT_ENTER && journal->listener->has_calls)
		*journal->listener->has_calls = true;
	if (moment->kind == MOMENT_ENTER || moment->kind == MOMENT_EXIT)
		*(struct call_entry *)append(journal, moment->tid, QUEUE_CALLS) =
			(struct call_entry){ moment->time, moment->frame, moment->stack,
					     moment->kind == MOMENT_EXIT, moment->unfinished };
	else if (moment->time >= journal->from && moment->time <= journal->to)
		*(struct heap_entry *)append(journal, moment->tid, QUEUE_HEAP) =
			(struct heap_entry){ moment->time,       moment->address, moment->size,
					     moment->live_bytes, moment->stack,   moment->kind };
}

void journal_share(Image *image, int32_t tid, SharedLocks *shared, Image *beside)
{
	Journal *sweeper = beside->journal;

	if (!sweeper->backlog)
		sweeper->backlog = backlog_new(sweeper->listener);
	backlog_define_thread(sweeper->backlog, tid, image->process);
	if (image->journal) {
		image->journal->shared = shared;
		image->journal->backlog = sweeper->backlog;
	}
}

static void release(Image *image, uint64_t watermark)
{
	Journal *journal = image->journal;

	if (!journal || !watermark)
		return;
	if (image->process->classic &&
	    (uint64_t)to_epoch(journal, watermark) - (uint64_t)image->process->began_ns <
		    CLASSIC_DELAY_NS)
		return;
	tell_through(journal, watermark - 1, watermark - 1);
	if (journal->shared)
		shared_locks_advance(journal->shared, watermark);
	else if (journal->backlog)
		backlog_release(journal->backlog, to_epoch(journal, watermark - 1));
}

static void close_calls(void *tid, void *pointer, void *time)
{
	struct thread *thread = pointer;

	(void)tid;
	while (thread->calls->len)
		close_call(thread, MAX(*(const uint64_t *)time, thread->latest), true);
}

static void finish_image(Image *image, uint64_t time)
{
	Journal *journal = image->journal;

	if (!journal)
		return;
	tell_through(journal, UINT64_MAX, time);
	g_hash_table_foreach(journal->threads, close_calls, &time);
	if (journal->backlog && !journal->shared)
		backlog_release(journal->backlog, INT64_MAX);
}

static void free_image(Image *image)
{
	Journal *journal = image->journal;

	if (!journal)
		return;
	if (journal->backlog && !journal->shared)
		backlog_free(journal->backlog);
	g_hash_table_unref(journal->threads);
	name_cache_free(journal->names);
	g_free(journal);
}

const Subject journal_subject = {
	.release = release,
	.finish_image = finish_image,
	.free_image = free_image,
};
