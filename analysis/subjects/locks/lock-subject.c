/* The locks as a subject: what happens to their figures when an image or the trace ends. */
#include <inttypes.h>

#include "analysis/subjects/locks/image-locks.h"
#include "analysis/subjects/locks/lock-output.h"
#include "analysis/subjects/locks/shared-locks.h"
#include "analysis/waits/lock-groups.h"

static void *new_result(void)
{
	LockProfile *locks = g_new(LockProfile, 1);

	*locks = (LockProfile){
		.locks = g_ptr_array_new_with_free_func((GDestroyNotify)lock_row_free),
		.waits = g_ptr_array_new_with_free_func((GDestroyNotify)lock_row_free),
		.deadlocks = g_ptr_array_new_with_free_func((GDestroyNotify)deadlock_free),
		.inversions = g_ptr_array_new_with_free_func((GDestroyNotify)inversion_free),
		.index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.shared = g_hash_table_new_full(NULL, NULL, NULL,
						(GDestroyNotify)shared_locks_finish),
	};
	return locks;
}

static void free_result(void *result)
{
	LockProfile *locks = result;

	g_hash_table_unref(locks->index);
	g_hash_table_unref(locks->shared);
	g_ptr_array_unref(locks->locks);
	g_ptr_array_unref(locks->waits);
	g_ptr_array_unref(locks->deadlocks);
	g_ptr_array_unref(locks->inversions);
	g_free(locks);
}

ImageLocks *image_locks(Image *image)
{
	ImageLocks *locks = image_state(image, &lock_subject);

	if (!locks) {
		locks = image_set_state(image, &lock_subject, g_new0(ImageLocks, 1));
		locks->records = reorder_buffer_new(contention_of(image));
	}
	return locks;
}

static void free_state(void *state)
{
	ImageLocks *locks = state;

	g_clear_pointer(&locks->orders, g_hash_table_unref);
	g_clear_pointer(&locks->sums, sum_reader_free);
	g_clear_pointer(&locks->batch, g_byte_array_unref);
	reorder_buffer_free(locks->records);
	g_free(locks);
}

/* The epoch's event comes after the checkpoint's list of holds and waits. */
static void begin_epoch(const Reading *epoch)
{
	struct record step = { .time = epoch->time,
			       .status = event_number(epoch->event, "resumed") != 0 };

	reorder_buffer_add(image_locks(epoch->image)->records, STEP_CHECKPOINT_DONE, 0, &step);
}

static void release(Image *image, uint64_t watermark)
{
	reorder_buffer_release(image_locks(image)->records, watermark);
}

static void lose(Image *image, G_GNUC_UNUSED uint64_t time)
{
	if (image_locks(image)->classic)
		classic_locks_forget(image_locks(image)->classic);
}

static void end_image(Image *image, uint64_t time)
{
	LockProfile *result = lock_profile(image->profile);
	ImageLocks *locks = image_locks(image);

	if (locks->classic) {
		result->has_lock_events |=
			!profile_has_weft_events_for(image->profile, image->process);
		classic_locks_finish(g_steal_pointer(&locks->classic), time);
	}
	if (image->process->classic)
		return;
	reorder_buffer_release(locks->records, UINT64_MAX);
	image->late_records += reorder_buffer_late_records(locks->records);
	lock_sums_end_image(image);
	result->has_lock_events |= locks->was_on || !locks->was_off;
	if (locks->was_off && !image->left_out)
		examples_add(&result->unrecorded, process_describe(image->process, image->profile));
	shared_locks_end_image(image, time);
}

static void finish_image(Image *image, uint64_t time)
{
	contention_cut_at_gaps(contention_of(image));
	lock_groups_add_all(image);
	deadlocks_find(image, time);
	inversions_find(image);
	contention_finish(contention_of(image), time);
	lock_rows_add(image);
}

static void end_weft_images(Profile *profile)
{
	LockProfile *locks = lock_profile(profile);
	g_autofree char *unrecorded = examples_take(&locks->unrecorded);

	/* This finishes each host's shared locks, and adds their rows. */
	g_hash_table_remove_all(locks->shared);
	if (unrecorded && locks->has_lock_events)
		profile_note(profile, "locks-partial", false,
			     "the locks of %s were not recorded, for some or all of the time",
			     unrecorded);
}

static int compare_inversions(const void *first, const void *second)
{
	return (int)(*(Inversion *const *)first)->verdict -
	       (int)(*(Inversion *const *)second)->verdict;
}

static void finish(Profile *profile)
{
	LockProfile *locks = lock_profile(profile);

	lock_rows_finish(locks);
	g_ptr_array_sort(locks->inversions, compare_inversions);
}

static void add_last_notes(Profile *profile)
{
	uint64_t unfinished = 0;
	bool shared = false;

	for_each_item(const LockRow *, lock, lock_profile(profile)->locks) {
		unfinished += lock->unfinished;
		shared |= lock->shared && lock->waits;
	}
	lock_sums_add_notes(profile);
	if (unfinished)
		profile_note(
			profile, "unfinished-waits", false,
			"waits for locks that had not ended when the trace did, counted up to then: "
			"%" PRIu64,
			unfinished);
	if (shared)
		profile_note(
			profile, "shared-lock", false,
			"a lock is shared between processes: holders in any that was not traced "
			"are counted as [unknown] or [wake-up]");
}

const Subject lock_subject = {
	.name = "locks",
	.title = "Locks",
	.metrics = (const Metric *const[]){ &lock_wait_metric, &lock_blame_metric,
					    &other_wait_metric, &other_blame_metric,
					    &lock_wait_count_metric, &other_wait_count_metric,
					    &typical_hold_time_metric, NULL },
	.reports = (const Report *const[]){ &lock_report, &deadlock_report, NULL },
	.panes = lock_panes,
	.own_notes =
		(const char *const[]){ "locks-partial", "classic-locks", "classic-ignored", NULL },
	.handlers = lock_events,
	.classic_handlers = classic_locks_events,
	.new_result = new_result,
	.begin_epoch = begin_epoch,
	.release = release,
	.lose = lose,
	.end_image = end_image,
	.finish_image = finish_image,
	.free_state = free_state,
	.end_weft_images = end_weft_images,
	.finish = finish,
	.add_last_notes = add_last_notes,
	.write_alarms = text_print_deadlocks,
	.write_json = lock_write_json,
	.free_result = free_result,
};
