#include "analysis/timeline/timeline.h"

#include "analysis/profile/subject.h"
#include "analysis/subjects/locks/shared-locks.h"
#include "analysis/timeline/thread-timeline.h"
#include "weft/clock.h"

/* A trace whose watermarks were not enabled, or were lost, must not be held whole. */
#define ENTRIES_MAX (1 << 22)

/* By then it is known whether a process has weft:* events too, and where its modules are. */
#define CLASSIC_DELAY_NS (2 * NS_PER_S)

static struct thread *get_thread(Journal *journal, int32_t tid)
{
	struct thread *thread = g_hash_table_lookup(journal->threads, GINT_TO_POINTER(tid));

	if (!thread) {
		thread = telling_new(journal, tid);
		g_hash_table_insert(journal->threads, GINT_TO_POINTER(tid), thread);
	}
	return thread;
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
	telling_catch_up(thread, *(const uint64_t *)last);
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
	if (profile_knows_better(journal->image->profile, journal->image->process)) {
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
			.threads = g_hash_table_new_full(NULL, NULL, NULL, telling_free),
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
			(struct call_entry){ moment->time, moment->frame,
					     moment->kind == MOMENT_EXIT, moment->unfinished };
	else if (moment->time >= journal->from && moment->time <= journal->to)
		*(struct heap_entry *)append(journal, moment->tid, QUEUE_HEAP) =
			(struct heap_entry){ moment->time,       moment->address, moment->size,
					     moment->live_bytes, moment->stack,   moment->kind,
					     moment->sampled };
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
	    (uint64_t)journal_epoch_ns(journal, watermark) - (uint64_t)image->process->began_ns <
		    CLASSIC_DELAY_NS)
		return;
	tell_through(journal, watermark - 1, watermark - 1);
	if (journal->shared)
		shared_locks_advance(journal->shared, watermark);
	else if (journal->backlog)
		backlog_release(journal->backlog, journal_epoch_ns(journal, watermark - 1));
}

static void close_calls(void *tid, void *thread, void *time)
{
	(void)tid;
	telling_finish(thread, *(const uint64_t *)time);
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
