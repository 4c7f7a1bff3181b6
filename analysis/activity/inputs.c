/* Adds the events about threads, the wait sweep's intervals and the CPU samples to the store. */
#include "analysis/activity/store.h"
#include "analysis/profile/symbolize.h"
#include "analysis/waits/contention.h"
#include "weft/hash.h"

static struct life *life_of(const Reading *reading)
{
	return lives_get(image_activity(reading->image), reading->tid,
			 store_time(reading->image, reading->time));
}

/* Of nested waits, the outermost owns the time. It ends last, so it replaces the others here. */
static void add_entry(struct life *life, enum input input, struct entry entry)
{
	Track *track = &life->inputs->entries[input];
	const struct entry *last;

	while ((last = track_last(track)) && last->to <= entry.to && last->from >= entry.from &&
	       entry.from < entry.to)
		track_remove_last(track);
	if (!last || last->to <= entry.to)
		track_append(track, &entry);
}

static uint32_t hash_lock(uint64_t address)
{
	return (uint32_t)(address * HASH_MULTIPLIER >> 32) | 1;
}

static void add_wait(ImageActivity *activity, const Interval *wait)
{
	const Image *image = activity->image;
	enum lock_kind kind = wait->stats->origin.lock.kind;
	struct entry entry = {
		.to = store_time(image, wait->to),
		.from = store_time(image, wait->from),
		.woken = wait->woken ? store_time(image, wait->woken) : 0,
		.stack = names_stack(activity, wait->cause.stack),
		.object = names_lock(activity, wait->stats),
		.waker_stack = names_cause(activity, wait->holder_cause),
		.lock = wait_kind_has_holder(kind) && !wait->is_summed ? hash_lock(wait->address)
								       : 0,
		.waker_pid = image->is_shared ? 0 : image->process->pid,
		.waker_tid = wait->holder.tid,
		.kind = MIN(kind, LOCK_KINDS),
		.flags = (wait->timed_out ? SLICE_TIMED_OUT : 0) |
			 (wait->unfinished ? SLICE_UNFINISHED : 0) |
			 (wait->holds_other_lock ? SLICE_HOLDS_LOCK : 0) |
			 (wait->is_summed ? SLICE_SUMMED : 0) |
			 (wait->cause.reader ? SLICE_READER : 0),
	};
	struct life *life;

	if (image->is_shared) {
		life = lives_find(activity->store, image->process->host, 0, wait->thread.tid,
				  entry.to);
	} else {
		lives_get(activity, wait->thread.tid, entry.from);
		life = lives_get(activity, wait->thread.tid, entry.to);
	}
	if (life)
		add_entry(life, image->is_shared ? INPUT_SHARED_WAITS : INPUT_WAITS, entry);
}

static void add_hold(ImageActivity *activity, const Interval *hold)
{
	const Image *image = activity->image;
	uint32_t number = names_lock(activity, hold->stats);
	Track *holds = &((struct object *)activity->store->objects->pdata[number])->holds;
	const struct stored_hold *last = track_last(holds);
	struct stored_hold part = {
		.released = MAX(store_time(image, hold->to), last ? last->released : 0),
		.stack = names_cause(activity, hold->cause),
		.site = names_stack(activity, hold->cause.site),
		.lock = hash_lock(hold->address),
		.tid = hold->thread.tid,
		.reader = hold->cause.reader,
		.is_summed = hold->is_summed,
	};

	for (unsigned i = 0; i + 1 < hold->step_count; i++) {
		part.from = store_time(image, hold->steps[i].time);
		part.to = store_time(image, hold->steps[i + 1].time);
		part.caused_ns = hold->steps[i + 1].waited_ns - hold->steps[i].waited_ns;
		track_append(holds, &part);
	}
	if (!image->is_shared && part.tid > 0) {
		lives_get(activity, part.tid, store_time(image, hold->from));
		lives_get(activity, part.tid, store_time(image, hold->to));
	}
}

static void add_interval(const Interval *interval, void *data)
{
	ImageActivity *activity = data;

	if (activity->image->process->classic)
		return;
	if (interval->is_hold)
		add_hold(activity, interval);
	else
		add_wait(activity, interval);
}

void inputs_observe(ImageActivity *activity)
{
	contention_observe(contention_of(activity->image), add_interval, activity);
}

void activity_add_thread(Image *image, int32_t tid, uint64_t time)
{
	lives_get(image_activity(image), tid, store_time(image, time));
}

void activity_add_cpu_sample(const Reading *reading, RawFrame running, uint32_t callers,
			     uint64_t weight_ns)
{
	ImageActivity *activity = image_activity(reading->image);
	int64_t time = store_time(reading->image, reading->time);

	activity->has_cpu_samples = true;
	add_entry(life_of(reading), INPUT_CPU_SAMPLES,
		  (struct entry){ time, time, .cpu_ns = (int64_t)MIN(weight_ns, UINT32_MAX),
				  .stack = names_sample(activity, running, callers) });
}

void activity_note_cpu_sampling(Image *image)
{
	image_activity(image)->has_cpu_samples = true;
}

/* Reads the fields that weft:blocking_call and weft:blocked share. */
static struct entry read_block(const Reading *reading)
{
	const Event *event = reading->event;
	ImageActivity *activity = image_activity(reading->image);
	unsigned flags = event_number(event, "flags");
	uint64_t since = event_number(event, "since");
	uint64_t kind = event_number(event, "kind");

	return (struct entry){
		.to = store_time(reading->image, reading->time),
		.from = store_time(reading->image, MIN(since, reading->time)),
		.stack = names_stack(activity, event_number(event, "stack")),
		.object = names_object(activity, event_number(event, "object")),
		.waker_pid = (int32_t)event_number(event, "waker_pid"),
		.waker_tid = (int32_t)event_number(event, "waker_tid"),
		.kind = MIN(kind, LOCK_KINDS),
		.flags = (flags & BLOCK_TIMED_OUT ? SLICE_TIMED_OUT : 0) |
			 (flags & BLOCK_HOLDS_LOCK ? SLICE_HOLDS_LOCK : 0),
	};
}

/*
 * Removes the last entry of the track if it is an earlier sighting of @entry. Their starts may
 * differ a little, because each was converted from ticks at another time.
 */
static void remove_sighting(Track *track, const struct entry *entry, unsigned flag)
{
	const struct entry *last = track_last(track);

	if (last && last->flags & flag && last->to >= entry->from)
		track_remove_last(track);
}

void activity_observe_calls(Image *image, CallObserver *observe, void *data)
{
	image_activity(image)->observe_call = observe;
	image_activity(image)->observer = data;
}

static void notify_observer(const Reading *reading, const struct entry *entry)
{
	const ImageActivity *activity = image_activity(reading->image);
	const struct object *object = activity->store->objects->pdata[entry->object];
	BlockingCall call = { .to = reading->time,
			      .from = MIN(event_number(reading->event, "since"), reading->time),
			      .object = object ? object->named.name : NULL,
			      .tid = reading->tid,
			      .stack = event_number(reading->event, "stack"),
			      .kind = entry->kind,
			      .timed_out = entry->flags & SLICE_TIMED_OUT };

	if (activity->observe_call && !stack_is_lttngs(reading->image, call.stack))
		activity->observe_call(&call, activity->observer);
}

static void on_call(const Reading *reading)
{
	const Event *event = reading->event;
	struct life *life = life_of(reading);
	struct entry call = read_block(reading);
	uint64_t weight = event_number(event, "weight");
	uint64_t running = event_number(event, "running");
	uint64_t woken = event_number(event, "woken");

	call.is_nonblocking = event_number(event, "flags") & BLOCK_NONBLOCKING;
	call.woken = woken ? store_time(reading->image, woken) : 0;
	remove_sighting(&life->inputs->entries[INPUT_CALLS], &call, SLICE_UNFINISHED);
	if (weight) {
		call.from = call.to;
		call.cpu_ns = (int64_t)MIN(weight, UINT32_MAX);
		if (!call.is_nonblocking)
			add_entry(life, INPUT_SHORT_CALLS, call);
		return;
	}
	call.cpu_ns = (int64_t)MIN(running, COUNTER_MAX);
	activity_add_thread(reading->image, reading->tid, event_number(event, "since"));
	add_entry(life, INPUT_CALLS, call);
	notify_observer(reading, &call);
}

static void on_blocked(const Reading *reading)
{
	struct life *life = life_of(reading);
	struct entry block = read_block(reading);
	bool is_open_call = event_number(reading->event, "flags") & BLOCK_OPEN_CALL;
	enum input input = is_open_call ? INPUT_CALLS : INPUT_SEEN_BLOCKED;
	unsigned flag = is_open_call ? SLICE_UNFINISHED : SLICE_SAMPLED;
	Track *track = &life->inputs->entries[input];
	const struct entry *last;

	block.flags |= flag;
	remove_sighting(track, &block, flag);
	last = track_last(track);
	/* The call may have returned, and been recorded, just after it was seen open. */
	if (!last || last->to <= block.from)
		add_entry(life, input, block);
}

static void on_object(const Reading *reading)
{
	ImageActivity *activity = image_activity(reading->image);
	uint32_t number = names_object(activity, event_number(reading->event, "id"));
	struct object *object = activity->store->objects->pdata[number];

	if (object && !object->named.name)
		object->named.name = profile_intern(reading->image->profile,
						    g_strdup(event_string(reading->event, "name")));
}

static void read_counter(const Event *event, const char *field, int64_t *counter)
{
	uint64_t value = event_number(event, field);

	*counter = MAX(*counter, (int64_t)MIN(value, COUNTER_MAX));
}

static void on_clocks(const Reading *reading)
{
	struct life *life = life_of(reading);
	struct counters *counters = &life->last_counters;

	counters->time = MAX(counters->time, store_time(reading->image, reading->time));
	counters->known = event_number(reading->event, "known");
	if (counters->known & THREAD_CLOCK_RUNNING)
		read_counter(reading->event, "running", &counters->running);
	if (counters->known & THREAD_CLOCK_RUNNABLE)
		read_counter(reading->event, "runnable", &counters->runnable);
	if (counters->known & THREAD_CLOCK_SWITCHES)
		read_counter(reading->event, "switches", &counters->switches);
	life->thread.clocks |= counters->known;
	if (counters->known & THREAD_CLOCK_RUNNING)
		track_append(&life->inputs->counters, counters);
}

static void on_start(const Reading *reading)
{
	ImageActivity *activity = image_activity(reading->image);
	struct life *life =
		lives_start(activity, reading->tid, store_time(reading->image, reading->time));

	life->creator_tid = (int32_t)event_number(reading->event, "creator");
	life->routine = names_stack(activity, event_number(reading->event, "routine"));
	life->is_lttngs = stack_is_lttngs(reading->image, event_number(reading->event, "routine"));
}

static void on_end(const Reading *reading)
{
	struct life *life = life_of(reading);

	life->has_end = true;
	life_flush(life);
}

static void on_waits_on(const Reading *reading)
{
	image_activity(reading->image)->has_all_waits = true;
}

static void on_unseen(const Reading *reading)
{
	uint64_t obstacle = event_number(reading->event, "obstacle");

	image_activity(reading->image)->obstacle = MIN(obstacle, LOOK_OBSTACLES);
}

static void on_cpu_limits(const Reading *reading)
{
	ImageActivity *activity = image_activity(reading->image);
	CpuLimits *limits = &activity->limits;
	uint64_t throttled_ns = event_number(reading->event, "throttled");

	if (limits->cpus && throttled_ns > activity->throttled_ns &&
	    filter_has_time(&reading->image->filter, reading->time))
		limits->throttled_ns += throttled_ns - activity->throttled_ns;
	activity->throttled_ns = throttled_ns;
	limits->cpus = event_number(reading->event, "cpus");
	limits->quota = event_number(reading->event, "quota");
}

const NamedHandler inputs_handlers[] = {
	{ "weft:blocking_call", on_call },    { "weft:blocked", on_blocked },
	{ "weft:object", on_object },         { "weft:thread_clocks", on_clocks },
	{ "weft:thread_start", on_start },    { "weft:thread_end", on_end },
	{ "weft:waits_on", on_waits_on },     { "weft:waits_unseen", on_unseen },
	{ "weft:cpu_limits", on_cpu_limits }, { NULL, NULL },
};
