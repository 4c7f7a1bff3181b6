#include "analysis/model/contention.h"

#include <errno.h>

/* A hold or a wait seldom spans more of a thread's stalls than this. */
#define STALLS_KEPT 8

/* Threads that have not been heard of for this many checkpoints are forgotten. */
#define THREAD_IDLE_MAX 4

struct span {
	uint64_t from;
	uint64_t to;
};

/*
 * The waits with one stack that have seen a hand-off. They share the lock's cursor, so that a
 * hand-off costs the same for a thousand waiting threads as for one.
 */
struct crowd {
	Waiter *waiter;
	uint64_t size;
};

struct lock {
	Ledger ledger;
	uint64_t cursor;
	GArray *crowds;
	GPtrArray *newcomers; /* Threads whose waits have seen no hand-off yet. */

	/* According to the last checkpoint. */
	ThreadName holder;
	struct record hold;
};

struct wait {
	struct lock *lock; /* NULL if the thread is not waiting. */
	Waiter *waiter;
	uint64_t began;
	uint64_t confirmed;

	/* Only while it is a newcomer. */
	bool is_new;
	bool first_holder_billed;
	uint64_t cursor;
	int32_t first_holder;
	uint32_t first_site;
};

struct thread {
	ThreadName name;
	struct wait wait;
	uint64_t last_wait_ended;
	struct span stalls[STALLS_KEPT];
	unsigned stall_count;
	unsigned idle;
};

struct Contention {
	GHashTable *locks;   /* By address. */
	GHashTable *threads; /* By tid. */
	uint64_t last_checkpoint;
};

static void free_lock(void *pointer)
{
	struct lock *lock = pointer;

	ledger_deinit(&lock->ledger);
	g_array_unref(lock->crowds);
	g_ptr_array_unref(lock->newcomers);
	g_free(lock);
}

Contention *contention_new(void)
{
	Contention *contention = g_new0(Contention, 1);

	contention->locks = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_lock);
	contention->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return contention;
}

void contention_free(Contention *contention)
{
	g_hash_table_unref(contention->threads);
	g_hash_table_unref(contention->locks);
	g_free(contention);
}

static struct thread *get_thread(Contention *contention, int32_t tid)
{
	struct thread *thread = g_hash_table_lookup(contention->threads, GINT_TO_POINTER(tid));

	if (!thread) {
		thread = g_new0(struct thread, 1);
		thread->name.tid = tid;
		g_hash_table_insert(contention->threads, GINT_TO_POINTER(tid), thread);
	}
	thread->idle = 0;
	return thread;
}

static struct lock *get_lock(Contention *contention, uint64_t address)
{
	struct lock *lock = g_hash_table_lookup(contention->locks, &address);

	if (!lock) {
		lock = g_new0(struct lock, 1);
		ledger_init(&lock->ledger, address);
		lock->crowds = g_array_new(false, false, sizeof(struct crowd));
		lock->newcomers = g_ptr_array_new();
		g_hash_table_insert(contention->locks, &lock->ledger.address, lock);
	}
	return lock;
}

void contention_name_thread(Contention *contention, int32_t tid, const char *name)
{
	g_strlcpy(get_thread(contention, tid)->name.name, name, THREAD_NAME_SIZE);
}

static uint64_t stalled_within(const struct thread *thread, struct span span)
{
	uint64_t total = 0;

	for (unsigned i = 0; i < MIN(thread->stall_count, STALLS_KEPT); i++) {
		uint64_t from = MAX(span.from, thread->stalls[i].from);
		uint64_t to = MIN(span.to, thread->stalls[i].to);

		total += to > from ? to - from : 0;
	}
	return MIN(total, span.to - span.from);
}

static void bill(struct lock *lock, PartyKind kind, Waiter *waiter, uint64_t ns)
{
	ledger_bill(&lock->ledger, (Party){ .kind = kind }, NULL, waiter, ns);
}

/* Between the holds that we saw. Another process's holds would be there, too. */
static PartyKind gap_party(const struct lock *lock)
{
	return lock->ledger.kind == LOCK_MUTEX ? PARTY_WAKE_UP : PARTY_UNKNOWN;
}

static void bill_hold(struct lock *lock, const struct thread *holder, const struct record *handoff,
		      struct crowd crowd, struct span span)
{
	uint64_t stalled = stalled_within(holder, span);
	uint64_t ns = (span.to - span.from - stalled) * crowd.size;
	Party party = { PARTY_THREAD, handoff->stack, handoff->site };

	bill(lock, PARTY_WEFT, crowd.waiter, stalled * crowd.size);
	if (handoff->stack == STACK_ID_NONE)
		ledger_set_aside(&lock->ledger, &holder->name, handoff->site, crowd.waiter, ns);
	else
		ledger_bill(&lock->ledger, party, &holder->name, crowd.waiter, ns);
}

static void bill_own_gap(const struct thread *thread, struct span span)
{
	const struct wait *wait = &thread->wait;
	uint64_t stalled = stalled_within(thread, span);

	bill(wait->lock, PARTY_WEFT, wait->waiter, stalled);
	bill(wait->lock, gap_party(wait->lock), wait->waiter, span.to - span.from - stalled);
}

static void set_aside_for_first_holder(Contention *contention, const struct thread *thread,
				       struct span span)
{
	const struct wait *wait = &thread->wait;
	const struct thread *known =
		g_hash_table_lookup(contention->threads, GINT_TO_POINTER(wait->first_holder));
	ThreadName holder = known ? known->name : (ThreadName){ .tid = wait->first_holder };
	/* Nobody blocks until they have recorded the wait, so the lock may have been free by then.
	 */
	uint64_t stalled = stalled_within(thread, span);

	bill(wait->lock, PARTY_WEFT, wait->waiter, stalled);
	ledger_set_aside(&wait->lock->ledger, &holder, wait->first_site, wait->waiter,
			 span.to - span.from - stalled);
}

static void resize_crowd(struct lock *lock, Waiter *waiter, int change)
{
	unsigned i = 0;

	while (i < lock->crowds->len &&
	       g_array_index(lock->crowds, struct crowd, i).waiter != waiter)
		i++;
	if (i == lock->crowds->len)
		g_array_append_vals(lock->crowds, &(struct crowd){ waiter, 0 }, 1);
	if ((g_array_index(lock->crowds, struct crowd, i).size += change) == 0)
		g_array_remove_index_fast(lock->crowds, i);
}

static void hand_off(Contention *contention, struct lock *lock, const struct thread *holder,
		     const struct record *handoff)
{
	uint64_t released = MAX(handoff->time, lock->cursor);
	uint64_t acquired = CLAMP(handoff->since, lock->cursor, released);

	ledger_give_up(&lock->ledger, holder->name.tid);
	for (unsigned i = 0; i < lock->crowds->len; i++) {
		struct crowd crowd = g_array_index(lock->crowds, struct crowd, i);

		bill(lock, gap_party(lock), crowd.waiter, (acquired - lock->cursor) * crowd.size);
		bill_hold(lock, holder, handoff, crowd, (struct span){ acquired, released });
	}
	lock->cursor = released;

	/* Backwards, as those that this hold overlapped leave the list. */
	for (unsigned i = lock->newcomers->len; i-- > 0;) {
		struct thread *thread = lock->newcomers->pdata[i];
		struct wait *wait = &thread->wait;

		if (wait->cursor > released)
			continue;

		struct span before = { wait->cursor,
				       CLAMP(handoff->since, wait->cursor, released) };

		if (wait->first_holder_billed)
			bill_own_gap(thread, before);
		else if (wait->first_holder == holder->name.tid)
			before.to =
				before.from; /* It had the lock before it could read the clock. */
		else if (before.to > before.from)
			set_aside_for_first_holder(contention, thread, before);
		bill_hold(lock, holder, handoff, (struct crowd){ wait->waiter, 1 },
			  (struct span){ before.to, released });
		wait->is_new = false;
		resize_crowd(lock, wait->waiter, 1);
		g_ptr_array_remove_index_fast(lock->newcomers, i);
	}
}

static void hand_off_late(struct lock *lock, const struct thread *holder,
			  const struct record *handoff)
{
	for (unsigned i = 0; i < lock->newcomers->len; i++) {
		struct wait *wait = &((struct thread *)lock->newcomers->pdata[i])->wait;

		if (wait->first_holder_billed || wait->cursor > handoff->time ||
		    (wait->first_holder && wait->first_holder != holder->name.tid))
			continue;
		bill_hold(lock, holder, handoff, (struct crowd){ wait->waiter, 1 },
			  (struct span){ wait->cursor, handoff->time });
		wait->cursor = handoff->time;
		wait->first_holder_billed = true;
	}
	ledger_claim(&lock->ledger, &holder->name,
		     (Party){ PARTY_THREAD, handoff->stack, handoff->site });
}

enum outcome {
	ACQUIRED,
	GAVE_UP,
	UNFINISHED
};

/* Bills the last stretch of a wait that did not get the lock: somebody still had it. */
static bool bill_last_holder(const struct wait *wait, struct span span)
{
	struct lock *lock = wait->lock;

	if (!lock->hold.site || lock->hold.time < span.from)
		return false;

	bool from_start = wait->is_new && !wait->first_holder_billed;
	uint64_t acquired = from_start ? span.from : CLAMP(lock->hold.since, span.from, span.to);

	bill(lock, gap_party(lock), wait->waiter, acquired - span.from);
	ledger_set_aside(&lock->ledger, &lock->holder, lock->hold.site, wait->waiter,
			 span.to - acquired);
	return true;
}

static void end_wait(Contention *contention, struct thread *thread, uint64_t time,
		     enum outcome outcome)
{
	struct wait *wait = &thread->wait;
	struct lock *lock = wait->lock;
	uint64_t cursor = wait->is_new ? wait->cursor : lock->cursor;
	struct span rest = { cursor, MAX(cursor, time) };

	if (outcome == ACQUIRED || !bill_last_holder(wait, rest)) {
		if (wait->is_new && !wait->first_holder_billed)
			set_aside_for_first_holder(contention, thread, rest);
		else if (outcome == ACQUIRED)
			bill_own_gap(thread, rest);
		else
			bill(lock, PARTY_UNKNOWN, wait->waiter, rest.to - rest.from);
	}
	if (wait->is_new)
		g_ptr_array_remove_fast(lock->newcomers, thread);
	else
		resize_crowd(lock, wait->waiter, -1);

	histogram_add(&lock->ledger.durations, rest.to - wait->began);
	lock->ledger.unfinished += outcome == UNFINISHED;
	wait->waiter->waits++;
	wait->waiter->wait_ns += rest.to - wait->began;
	thread_set_add(&wait->waiter->threads, &thread->name);
	thread->last_wait_ended = rest.to;
	wait->lock = NULL;
}

static void begin_wait(Contention *contention, struct thread *thread, const struct record *record)
{
	struct lock *lock = get_lock(contention, record->lock);

	/* The end of the last one is missing, or this one is a signal handler's. */
	if (thread->wait.lock)
		end_wait(contention, thread, thread->wait.confirmed, UNFINISHED);

	lock->ledger.kind = record->lock_kind;
	lock->ledger.module = record->lock_module;
	thread->wait = (struct wait){
		.lock = lock,
		.waiter = ledger_waiter(&lock->ledger, record->stack),
		.began = record->time,
		.confirmed = record->time,
		.is_new = true,
		.cursor = record->time,
		.first_holder = record->holder,
		.first_site = record->site,
	};
	g_ptr_array_add(lock->newcomers, thread);
}

static void finish_wait(Contention *contention, struct thread *thread, const struct record *record)
{
	struct wait *wait = &thread->wait;
	bool acquired = record->status == 0 || record->status == EOWNERDEAD;

	if (!wait->lock || wait->lock->ledger.address != record->lock)
		return;
	/* A call that fails at once, as when a thread locks its own error-checking mutex. */
	if (!acquired && record->status != ETIMEDOUT && record->status != ENOTRECOVERABLE &&
	    wait->is_new && wait->cursor == wait->began) {
		g_ptr_array_remove_fast(wait->lock->newcomers, thread);
		wait->lock = NULL;
		return;
	}
	end_wait(contention, thread, record->time, acquired ? ACQUIRED : GAVE_UP);
}

void contention_add(Contention *contention, int32_t tid, const struct record *record)
{
	struct thread *thread = get_thread(contention, tid);
	struct lock *lock;

	switch (record->type) {
	case RECORD_WAIT:
		begin_wait(contention, thread, record);
		break;
	case RECORD_WAIT_END:
		finish_wait(contention, thread, record);
		break;
	case RECORD_STALL:
		thread->stalls[thread->stall_count++ % STALLS_KEPT] =
			(struct span){ record->since, record->time };
		break;
	default:
		lock = g_hash_table_lookup(contention->locks, &record->lock);
		if (lock && record->type == RECORD_HANDOFF)
			hand_off(contention, lock, thread, record);
		else if (lock)
			hand_off_late(lock, thread, record);
	}
}

void contention_still_waiting(Contention *contention, int32_t tid, const struct record *record)
{
	struct thread *thread = get_thread(contention, tid);
	struct wait *wait = &thread->wait;

	if (wait->lock && wait->lock->ledger.address == record->lock)
		wait->confirmed = record->time;
	else if (record->since > thread->last_wait_ended)
		begin_wait(contention, thread,
			   record); /* It counts from where this trace begins. */
}

void contention_still_held(Contention *contention, int32_t tid, const struct record *record)
{
	struct lock *lock = g_hash_table_lookup(contention->locks, &record->lock);

	/* A recursive mutex is listed once for each level, the outermost first. */
	if (!lock || (lock->hold.time == record->time && lock->holder.tid == tid))
		return;
	lock->holder = get_thread(contention, tid)->name;
	lock->hold = *record;
}

void contention_checkpoint_done(Contention *contention, uint64_t time, bool resumed)
{
	/* A checkpoint can miss a wait that is just beginning, but two in a row cannot. */
	uint64_t oldest_alive = resumed ? time : contention->last_checkpoint;
	GHashTableIter iterator;
	struct thread *thread;

	g_hash_table_iter_init(&iterator, contention->threads);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&thread)) {
		if (thread->wait.lock && thread->wait.confirmed < oldest_alive)
			end_wait(contention, thread, thread->wait.confirmed, UNFINISHED);
		if (!thread->wait.lock && ++thread->idle > THREAD_IDLE_MAX)
			g_hash_table_iter_remove(&iterator);
	}
	contention->last_checkpoint = time;
}

GPtrArray *contention_finish(Contention *contention, uint64_t time)
{
	GPtrArray *ledgers = g_ptr_array_new();
	GHashTableIter iterator;
	struct thread *thread;
	struct lock *lock;

	g_hash_table_iter_init(&iterator, contention->threads);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&thread)) {
		if (thread->wait.lock)
			end_wait(contention, thread, time, UNFINISHED);
	}
	g_hash_table_iter_init(&iterator, contention->locks);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&lock)) {
		ledger_give_up_all(&lock->ledger);
		if (lock->ledger.durations.count)
			g_ptr_array_add(ledgers, &lock->ledger);
	}
	return ledgers;
}
