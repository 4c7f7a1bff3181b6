/* Decodes the weft:* events that are about locks. */
#include "analysis/profile/symbolize.h"
#include "analysis/subjects/locks/image-locks.h"
#include "analysis/subjects/locks/shared-locks.h"

/* No recording has this many buckets in a histogram. */
#define TALLY_BUCKETS_MAX 1024

#define read_lock(event, name)                                                    \
	((struct lock_identity){ .address = event_number(event, name),            \
				 .module = event_number(event, name "_module"),   \
				 .init_site = event_number(event, name "_birth"), \
				 .generation = event_number(event, name "_life"), \
				 .kind = event_number(event, name "_kind"),       \
				 .flags = event_number(event, name "_flags") })

static void add_step(const Reading *reading, StepKind kind, struct record *record)
{
	Image *image = reading->image;

	record->flags |= image->left_out ? RECORD_LEFT_OUT : 0;
	if (lock_is_shared(&record->lock))
		shared_locks_add(image, kind, reading->tid, record, reading->event->timestamp);
	else
		reorder_buffer_add(image_locks(image)->records, kind, reading->tid, record);
}

static void add_record(const Reading *reading, struct record *record)
{
	reading->image->starts_mid_epoch |= reading->is_before_epoch;
	image_cover(reading->image, record->time);
	add_step(reading, step_kind_of(record), record);
}

static struct record read_record(const Reading *reading, enum record_type type)
{
	return (struct record){
		.type = type,
		.time = reading->time,
		.lock = read_lock(reading->event, "lock"),
	};
}

static struct record read_wait(const Reading *reading)
{
	struct record wait = read_record(reading, RECORD_WAIT);

	wait.stack = event_number(reading->event, "stack");
	wait.holder = event_number(reading->event, "holder");
	wait.site = event_number(reading->event, "holder_site");
	return wait;
}

static void on_wait(const Reading *reading)
{
	struct record wait = read_wait(reading);

	add_record(reading, &wait);
}

static void on_wait_end(const Reading *reading)
{
	struct record end = read_record(reading, RECORD_WAIT_END);

	end.stack = event_number(reading->event, "stack");
	end.since = event_number(reading->event, "since");
	end.status = event_number(reading->event, "status");
	add_record(reading, &end);
}

static void on_stall(const Reading *reading)
{
	add_record(reading, &(struct record){ .type = RECORD_STALL,
					      .time = reading->time,
					      .since = event_number(reading->event, "since") });
}

static void read_block(const Reading *reading, enum record_flag flags)
{
	struct block_state state = { .time = reading->time };
	struct block block;
	struct record record;

	if (!reading_block(reading, &block))
		return;
	for (const uint8_t *at = (const uint8_t *)block.words; at < block_end(&block);) {
		if (!block_get(&state, &at, block_end(&block), &record)) {
			reading_reject(reading);
			return;
		}
		record.flags = flags;
		add_record(reading, &record);
	}
}

static void on_block(const Reading *reading)
{
	read_block(reading, 0);
}

static void on_sync_block(const Reading *reading)
{
	read_block(reading, RECORD_SYNC);
}

static void read_waiting(const Reading *reading, enum record_flag flags)
{
	struct record wait = read_wait(reading);

	wait.flags = flags;
	wait.since = event_number(reading->event, "since");
	add_step(reading, STEP_STILL_WAITING, &wait);
}

static void on_waiting(const Reading *reading)
{
	read_waiting(reading, 0);
}

static void on_sync_waiting(const Reading *reading)
{
	read_waiting(reading, RECORD_SYNC);
}

/*
 * A robust mutex has the flag of a shared one even in private memory, so a hold with that flag goes
 * to both sweeps.
 */
static void add_abandoned(const Reading *reading, const struct record *hold)
{
	Image *image = reading->image;
	ThreadName thread = thread_table_name(image->threads, reading->tid);

	contention_add_abandoned(contention_of(image), &thread, hold);
	if (hold->lock.flags & LOCK_SHARED)
		shared_locks_add_abandoned(image, &thread, hold);
}

static void on_held(const Reading *reading)
{
	const Event *event = reading->event;
	RawFrame call = { event_number(event, "site_address"), event_number(event, "site_module") };
	struct record hold = read_record(reading, RECORD_HANDOFF);

	hold.since = event_number(event, "since");
	hold.stack = event_number(event, "site");
	hold.site = call.address ? image_site(reading->image, call) : hold.stack;
	if (hold.lock.flags & LOCK_ABANDONED)
		add_abandoned(reading, &hold);
	/* The end of a process releases its file locks. */
	if (!(hold.lock.flags & LOCK_ABANDONED) || hold.lock.kind != LOCK_FILE)
		add_step(reading, STEP_STILL_HELD, &hold);
}

static void on_file_lock(const Reading *reading)
{
	const Event *event = reading->event;

	lock_naming_add_file(shared_locks_image(reading->image), event_number(event, "life"),
			     event_string(event, "path"), event_number(event, "first_byte"));
}

static void on_tally(const Reading *reading)
{
	const Event *event = reading->event;
	Image *image = reading->image;
	struct lock_identity lock = read_lock(event, "lock");
	uint32_t site = event_number(event, "site");
	uint64_t durations[TALLY_BUCKETS_MAX];
	uint64_t counts[TALLY_BUCKETS_MAX] = { 0 };

	/* The counts are for the whole process, and cannot be narrowed to a thread. */
	if (image->left_out || image->profile->selection.thread ||
	    !filter_has_time(&image->filter, reading->time) || stack_is_lttngs(image, site))
		return;

	Image *owner = lock_is_shared(&lock) ? shared_locks_translate(image, &lock, &site) : image;
	LockIndex *index = contention_lock_index(contention_of(owner));
	Tally *tally = lock_stats_tally(lock_index_find(index, &lock, ORIGIN_TAKEN, site), site);
	size_t buckets = event_numbers(event, "durations", durations, TALLY_BUCKETS_MAX);

	event_numbers(event, "counts", counts, TALLY_BUCKETS_MAX);
	for (size_t i = 0; i < buckets; i++)
		histogram_count(&tally->holds, durations[i], counts[i]);
	tally->holds.sum += event_number(event, "held");
	tally->holds.max = MAX(tally->holds.max, event_number(event, "longest"));
	tally->failed_tries += event_number(event, "failed_tries");
	tally->acquisitions += event_number(event, "acquisitions");
}

static void on_order(const Reading *reading)
{
	const Event *event = reading->event;
	Image *image = reading->image;
	uint64_t addresses[OUTER_LOCKS_MAX] = { 0 };
	uint64_t modules[OUTER_LOCKS_MAX] = { 0 };
	RawOrder order = {
		.held = read_lock(event, "held"),
		.taken = read_lock(event, "taken"),
		.held_site = event_number(event, "held_site"),
		.stack = event_number(event, "stack"),
		.tid = reading->tid,
	};

	event_numbers(event, "gates", addresses, OUTER_LOCKS_MAX);
	event_numbers(event, "gate_modules", modules, OUTER_LOCKS_MAX);
	for (size_t i = 0; i < OUTER_LOCKS_MAX; i++)
		order.outer_locks[i] = (RawFrame){ addresses[i], modules[i] };
	if (filter_has_time(&image->filter, reading->time) && !stack_is_lttngs(image, order.stack))
		inversions_add_order(image, &order);
}

static void on_contended(const Reading *reading)
{
	image_locks(reading->image)->was_on = true;
}

static void on_all(const Reading *reading)
{
	lock_profile(reading->image->profile)->has_all_locks = true;
	on_contended(reading);
}

static void on_off(const Reading *reading)
{
	image_locks(reading->image)->was_off = true;
}

const NamedHandler lock_events[] = {
	{ "weft:lock_wait", on_wait },
	{ "weft:lock_wait_end", on_wait_end },
	{ "weft:lock_block", on_block },
	{ "weft:lock_waiting", on_waiting },
	{ "weft:lock_held", on_held },
	{ "weft:lock_tally", on_tally },
	{ "weft:lock_order", on_order },
	{ "weft:locks_all", on_all },
	{ "weft:locks_contended", on_contended },
	{ "weft:locks_off", on_off },
	{ "weft:sync_wait", on_wait },
	{ "weft:sync_wait_end", on_wait_end },
	{ "weft:sync_block", on_sync_block },
	{ "weft:sync_waiting", on_sync_waiting },
	{ "weft:sync_held", on_held },
	{ "weft:file_lock", on_file_lock },
	{ "weft:min_wait", lock_sums_on_min_wait },
	{ "weft:wait_sums", lock_sums_on_part },
	{ "weft:stall", on_stall },
	{ NULL, NULL },
};
