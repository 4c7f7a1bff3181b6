#include "analysis/timeline/thread-timeline.h"

struct open_call {
	uint64_t time;
	const Frame *frame;
};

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
			 .time_ns = journal_epoch_ns(thread->journal, time) };
}

void telling_catch_up(struct thread *thread, uint64_t time)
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

	telling_catch_up(thread, time);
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

void telling_finish(struct thread *thread, uint64_t time)
{
	while (thread->calls->len)
		close_call(thread, MAX(time, thread->latest), true);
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
	g_array_append_val(thread->calls, call);
	telling_catch_up(thread, call.time);
}

static void read_heap(void *owner, const void *pointer)
{
	const struct heap_entry *entry = pointer;
	struct thread *thread = owner;
	Moment moment = describe(thread, entry->kind, entry->time);

	if (!thread->selected)
		return;
	telling_catch_up(thread, entry->time);
	if (entry->kind == MOMENT_ALLOCATION || entry->stack)
		moment.stack = name_cache_stack(thread->journal->names, entry->stack);
	moment.address = entry->address;
	moment.size = entry->size;
	moment.live_bytes = entry->live_bytes;
	moment.sampled = entry->sampled;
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
		.time_ns = journal_epoch_ns(journal, stretch->from),
		.duration_ns = stretch->to - stretch->from,
		.stack = stretch->is_hold ? name_cache_party(journal->names, stretch->party)
					  : name_cache_stack(journal->names, stretch->party.stack),
		.address = stretch->address & ADDRESS_MASK,
		.lock = name->name,
		.lock_group = name->group,
		.lock_kind = stretch->ledger->origin.lock.kind,
		.holder = stretch->holder,
		.holder_process = process_of(journal, stretch->holder.tid),
		.released_ns = stretch->released ? journal_epoch_ns(journal, stretch->released) : 0,
		.reader = stretch->party.reader,
		.timed_out = stretch->timed_out,
		.unfinished = stretch->unfinished,
	};

	/* With neither id it would be named as a thread's exit, which only a join waits for. */
	if (stretch->holder_party.stack || stretch->holder_party.site ||
	    (stretch->holder.tid && moment.lock_kind == LOCK_JOIN))
		moment.holder_stack = name_cache_party(journal->names, stretch->holder_party);
	telling_catch_up(thread, stretch->to);
	tell(journal, &moment);
}

void telling_free(void *pointer)
{
	struct thread *thread = pointer;

	for (int queue = 0; queue < QUEUES; queue++)
		queue_clear(&thread->queues[queue]);
	g_array_unref(thread->calls);
	g_free(thread);
}

struct thread *telling_new(Journal *journal, int32_t tid)
{
	struct thread *thread = g_new(struct thread, 1);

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
	return thread;
}
