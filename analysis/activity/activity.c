#include "analysis/activity/spans.h"
#include "analysis/activity/store.h"
#include "analysis/waits/contention.h"
#include "analysis/waits/lock-groups.h"

/* A hold that ends after a wait is looked for among this many later holds. */
#define HOLDS_AHEAD_MAX 256

static void free_object(void *object)
{
	if (object)
		track_deinit(&((struct object *)object)->holds);
	g_free(object);
}

static void *new_result(void)
{
	Store *store = g_new(Store, 1);

	*store = (Store){
		.file = track_file_new(),
		.lives = g_ptr_array_new_with_free_func(life_free),
		.by_tid = g_hash_table_new_full(pair_hash, pair_equal, g_free, NULL),
		.stacks = g_ptr_array_new(),
		.objects = g_ptr_array_new_with_free_func(free_object),
		.cpu_limits = g_hash_table_new_full(NULL, NULL, NULL, g_free),
	};
	g_ptr_array_add(store->stacks, NULL);
	g_ptr_array_add(store->objects, NULL);
	spans_init(store);
	return store;
}

static void free_result(void *result)
{
	Store *store = result;

	spans_deinit(store);
	g_hash_table_unref(store->cpu_limits);
	g_ptr_array_unref(store->objects);
	g_ptr_array_unref(store->stacks);
	g_hash_table_unref(store->by_tid);
	g_ptr_array_unref(store->lives);
	track_file_free(store->file);
	g_free(store);
}

ImageActivity *image_activity(Image *image)
{
	ImageActivity *activity = image_state(image, &activity_subject);

	if (activity)
		return activity;
	activity = image_set_state(image, &activity_subject, g_new(ImageActivity, 1));
	*activity = (ImageActivity){ store_of(image->profile), image, .lives = g_ptr_array_new() };
	names_init(activity);
	inputs_observe(activity);
	return activity;
}

static void free_state(void *state)
{
	ImageActivity *activity = state;

	names_deinit(activity);
	g_ptr_array_unref(activity->lives);
	g_free(activity);
}

static uint64_t time_in_span(const void *data, int32_t tid, uint64_t from, uint64_t to)
{
	const Image *image = data;

	return spans_selected_ns(image->profile, image->process->host,
				 image->is_shared ? 0 : image->process->pid, tid,
				 store_time(image, from), store_time(image, to));
}

static void begin_image(Image *image)
{
	image_activity(image);
	if (image->profile->under_is_span) {
		image->filter.time_in_span = time_in_span;
		image->filter.span_data = image;
	}
}

static void finish_image(Image *image, uint64_t time)
{
	ImageActivity *activity = image_activity(image);

	names_resolve(activity);
	lives_end_image(activity, time);
	if (activity->limits.cpus)
		g_hash_table_insert(activity->store->cpu_limits, image->process,
				    g_memdup2(&activity->limits, sizeof activity->limits));
}

/* No subject finishes an image that is left out, but a selected thread may have waited for it. */
static void end_image(Image *image, uint64_t time)
{
	if (!image->left_out)
		return;
	contention_cut_at_gaps(contention_of(image));
	lock_groups_add_all(image);
	contention_finish(contention_of(image), time);
	finish_image(image, time);
}

static void finish(Profile *profile)
{
	Store *store = store_of(profile);

	lives_finish(store);
	for_each_item(struct life *, life, store->lives) {
		slices_make(store, life);
		life_free_inputs(life);
		track_flush(&life->slices);
	}
	if (track_file_failure(store->file))
		profile_note(profile, "no-temporary-file", true,
			     "the threads' times are incomplete: %s; TMPDIR names another folder",
			     track_file_failure(store->file));
}

const Subject activity_subject = {
	.handlers = inputs_handlers,
	.new_result = new_result,
	.begin_image = begin_image,
	.end_image = end_image,
	.finish_image = finish_image,
	.free_state = free_state,
	.finish = finish,
	.free_result = free_result,
};

const GPtrArray *activity_threads(const Profile *profile)
{
	return store_of(profile)->lives;
}

/* An object whose definition was lost has no name. */
static const WaitObject *object_of(const Store *store, uint32_t number)
{
	const WaitObject *object = store->objects->pdata[number];

	return object && object->name ? object : NULL;
}

static bool is_selected_moment(const Track *selected, int64_t time)
{
	struct stretch stretch;

	return track_read(selected, track_find(selected, time), &stretch) && stretch.from <= time;
}

/* Visits the parts of a slice that lie inside and outside the @selected stretches in turn. */
static void visit_parts(const Track *selected, Slice rest, SliceVisitor *visit, void *data)
{
	bool has_sample_outside = rest.sampled_ns && !is_selected_moment(selected, rest.sampled_ns);

	for (size_t i = track_find(selected, rest.from_ns); rest.from_ns < rest.to_ns;) {
		struct stretch next;
		Slice part = rest;

		if (!track_read(selected, i, &next) || next.to <= rest.from_ns) {
			visit(&rest, data);
			return;
		}
		if (next.from > rest.from_ns) {
			part.to_ns = MIN(rest.to_ns, next.from);
		} else {
			part.to_ns = MIN(rest.to_ns, next.to);
			part.flags |= SLICE_IN_SPAN;
			if (has_sample_outside)
				slice_forget_sample(&part);
			i++;
		}
		visit(&part, data);
		rest.from_ns = part.to_ns;
		rest.flags &= ~SLICE_WAIT_BEGINS;
		rest.unexplained_switches = 0;
	}
}

void activity_visit(const Profile *profile, const ThreadLife *thread, int64_t from_ns,
		    int64_t to_ns, SliceVisitor *visit, void *data)
{
	const Store *store = store_of(profile);
	const Track *slices = &((const struct life *)thread)->slices;
	const Track *selected = profile->under_is_span ? spans_selected_of(store, thread) : NULL;
	struct stored_slice stored;

	for (size_t i = track_find(slices, from_ns);
	     from_ns < to_ns && track_read(slices, i, &stored) && stored.from < to_ns &&
	     stored.to > from_ns;
	     i++) {
		bool is_cut = stored.from < from_ns;
		bool in_wait = stored.flags & SLICE_IN_WAIT;
		Slice slice = {
			.from_ns = MAX(stored.from, from_ns),
			.to_ns = MIN(stored.to, to_ns),
			.state = stored.state,
			.flags = stored.flags & ~(is_cut ? SLICE_WAIT_BEGINS : 0),
			.kind = stored.kind,
			.stack = store->stacks->pdata[stored.stack],
			.object = object_of(store, stored.object),
			.waker = stored.waker ? store->lives->pdata[stored.waker - 1] : NULL,
			.waker_stack = store->stacks->pdata[stored.waker_stack],
			.woken_ns = in_wait ? stored.moment : 0,
			.sampled_ns = in_wait ? 0 : stored.moment,
			.lock = stored.lock,
			.unexplained_switches = is_cut ? 0 : stored.unexplained_switches,
		};

		if (selected)
			visit_parts(selected, slice, visit, data);
		else
			visit(&slice, data);
	}
}

static Hold expand_hold(const Store *store, const struct object *object,
			const struct stored_hold *stored)
{
	const struct life *holder =
		lives_find(store, object->host, object->process ? object->process->pid : 0,
			   stored->tid, stored->to);

	return (Hold){
		.from_ns = stored->from,
		.to_ns = stored->to,
		.thread = holder ? &holder->thread : NULL,
		.stack = store->stacks->pdata[stored->stack],
		.site = store->stacks->pdata[stored->site],
		.object = &object->named,
		.lock = stored->lock,
		.caused_ns = stored->caused_ns,
		.reader = stored->reader,
		.is_summed = stored->is_summed,
	};
}

void activity_visit_holds(const Profile *profile, const Slice *wait, HoldVisitor *visit, void *data)
{
	const struct object *object = (const struct object *)wait->object;
	struct stored_hold stored;
	unsigned ahead = 0;

	if (!object || !wait->lock)
		return;
	for (size_t i = track_find(&object->holds, wait->from_ns);
	     ahead < HOLDS_AHEAD_MAX && track_read(&object->holds, i, &stored); i++) {
		ahead += stored.released > wait->to_ns;
		if (stored.lock != wait->lock || stored.to <= wait->from_ns)
			continue;
		if (stored.from >= wait->to_ns && !stored.reader)
			return;

		Hold hold = expand_hold(store_of(profile), object, &stored);

		hold.from_ns = MAX(hold.from_ns, wait->from_ns);
		hold.to_ns = MIN(hold.to_ns, wait->to_ns);
		if (hold.from_ns < hold.to_ns && !(hold.reader && wait->flags & SLICE_READER))
			visit(&hold, data);
	}
}

void activity_visit_all_holds(const Profile *profile, HoldVisitor *visit, void *data)
{
	const Store *store = store_of(profile);
	struct stored_hold stored;

	for_each_item(const struct object *, object, store->objects) {
		for (size_t i = 0; object && track_read(&object->holds, i, &stored); i++) {
			Hold hold = expand_hold(store, object, &stored);

			visit(&hold, data);
		}
	}
}

CpuLimits activity_cpu_limits(const Profile *profile, const Process *process)
{
	const CpuLimits *limits = g_hash_table_lookup(store_of(profile)->cpu_limits, process);

	return limits ? *limits : (CpuLimits){ 0 };
}

const char *thread_state_name(ThreadState state)
{
	static const char *const names[STATES] = { "running", "runnable", "blocked",
						   "unexplained" };

	return names[state];
}

const char *look_obstacle_reason(enum look_obstacle obstacle)
{
	static const char *const reasons[LOOK_OBSTACLES + 1] = {
		[LOOK_NO_PROC] = "/proc does not show the process",
		[LOOK_FORBIDDEN] =
			("the system forbids reading the process's state, as it does for "
			 "one that is not dumpable, or with kernel.yama.ptrace_scope above 1"),
		[LOOK_SANDBOX] = "a seccomp filter might forbid the calls that weft needs",
		[LOOK_NO_COLLECTOR] = "the drop-in has no collector to look at it from outside",
		[LOOK_OBSTACLES] = "something stood in the way",
	};

	return reasons[obstacle];
}
