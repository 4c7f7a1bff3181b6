/* Writes the JSON of the threads' time. */
#include "analysis/subjects/threads/threads-state.h"
#include "analysis/writer/json-writer.h"

#define PAGE_POOLS 100
#define PAGE_ROWS 50

static unsigned limit_of(const JsonWriter *out, unsigned on_page)
{
	return out->top && !out->is_page ? out->top : json_limit(out, on_page);
}

/* Puts "NAME_ns" in @object, and in @margins if samples decided it. */
static void put_time(json_object *object, json_object *margins, const char *name, Estimate time,
		     bool is_unknown)
{
	g_autofree char *key = g_strconcat(name, "_ns", NULL);

	put(object, key, is_unknown ? NULL : json_object_new_uint64(time.value));
	if (!is_unknown && estimate_error(time))
		put_number(margins, key, estimate_error(time));
}

static void put_split(json_object *object, const TimeSplit *split)
{
	json_object *margins = json_object_new_object();
	json_object *kinds = json_object_new_object();

	put_time(object, margins, "wall", split->wall, split->lacks_cpu_samples);
	for (ThreadState state = 0; state < STATES; state++)
		put_time(object, margins, thread_state_name(state), split->states[state],
			 time_split_is_unknown(split, state));
	put_time(object, margins, "idle", split->idle, false);
	for (unsigned kind = 0; kind <= LOCK_KINDS; kind++) {
		if (split->kinds[kind].value)
			put_number(kinds, wait_kind_of(kind)->name, split->kinds[kind].value);
		if (split->kinds[kind].value && estimate_error(split->kinds[kind]))
			put_number(margins, wait_kind_of(kind)->name,
				   estimate_error(split->kinds[kind]));
	}
	put(object, "blocked_by_kind", kinds);
	put(object, "margins", margins);
	put_number(object, "maybe_under_ns", split->maybe_under_ns);
}

static json_object *convert_waker(JsonWriter *out, const void *item)
{
	const WakerTime *waker = item;
	json_object *object = json_object_new_object();

	put_number(object, "time_ns", waker->ns);
	put_stack_and_threads(out, object,
			      waker->stack ?: threads_profile(out->profile)->state->no_stack,
			      &waker->threads);
	return object;
}

static json_object *convert_row(JsonWriter *out, const void *item)
{
	const StackTime *row = item;
	json_object *object = json_object_new_object();

	put_text(object, "state", row->is_idle ? "idle" : thread_state_name(row->state));
	put_text(object, "kind",
		 row->state == STATE_BLOCKED ? wait_kind_of(row->kind)->name : NULL);
	put_text(object, "object", row->object ? row->object->name : NULL);
	put_number(object, "time_ns", row->time.value);
	put_number(object, "margin_ns", estimate_error(row->time));
	put_number(object, "waits", row->waits);
	put_stack_and_threads(out, object, row->stack, &row->threads);
	put_first(out, object, "wakers", row->wakers, limit_of(out, PAGE_ROWS), convert_waker);
	return object;
}

static json_object *convert_thread_time(G_GNUC_UNUSED JsonWriter *out, const void *item)
{
	const ThreadTime *thread = item;
	json_object *object = convert_thread(&thread->life->name);
	const TimeSplit *split = &thread->pool->split;
	uint64_t wall_ns = thread->idle_ns;

	for (ThreadState state = 0; state < STATES; state++) {
		put_time(object, NULL, thread_state_name(state),
			 (Estimate){ thread->state_ns[state], 0 },
			 time_split_is_unknown(split, state));
		wall_ns += thread->state_ns[state];
	}
	put_number(object, "idle_ns", thread->idle_ns);
	put_time(object, NULL, "wall", (Estimate){ wall_ns, 0 }, split->lacks_cpu_samples);
	return object;
}

static json_object *convert_pool(JsonWriter *out, const void *item)
{
	const Pool *pool = item;
	json_object *object = json_object_new_object();

	put_text(object, "name", pool->name);
	put_process(object, pool->process);
	put_number(object, "thread_count", pool->threads->len);
	put_split(object, &pool->split);
	put_first(out, object, "threads", pool->threads, limit_of(out, PAGE_ROWS),
		  convert_thread_time);
	put_first(out, object, "stacks", pool->stacks, limit_of(out, PAGE_ROWS), convert_row);
	return object;
}

static json_object *convert_process(G_GNUC_UNUSED JsonWriter *out, const void *item)
{
	const ProcessTime *row = item;
	json_object *object = json_object_new_object();

	put_process(object, row->process);
	put_text(object, "command", row->process->command);
	put_number(object, "thread_count", row->threads);
	put_split(object, &row->split);
	return object;
}

static void add_gap(json_object *list, uint64_t ns, const char *reason)
{
	if (!ns)
		return;

	json_object *object = json_object_new_object();

	put_number(object, "time_ns", ns);
	put_text(object, "reason", reason);
	json_object_array_add(list, object);
}

static json_object *convert_threads(JsonWriter *out, const ThreadsProfile *threads)
{
	const char *under = out->profile->selection.under;
	json_object *object = json_object_new_object();
	json_object *gaps = json_object_new_array();

	add_gap(gaps, threads->waits_off_ns, "the trace has only the waits of pthreads");
	for (enum look_obstacle obstacle = 0; obstacle <= LOOK_OBSTACLES; obstacle++)
		add_gap(gaps, threads->unexplained_ns[obstacle],
			threads_explain_obstacle(obstacle));
	put(object, "under", under ? convert_text(out, under) : NULL);
	put_flag(object, "all_waits", threads->has_all_waits && !threads->lacks_all_waits);
	put_number(object, "thread_count", threads->threads);
	put_split(object, &threads->split);
	put(object, "unexplained", gaps);
	put_first(out, object, "processes", threads->processes, limit_of(out, PAGE_POOLS),
		  convert_process);
	put_first(out, object, "pools", threads->pools, limit_of(out, PAGE_POOLS), convert_pool);
	return object;
}

void threads_write_json(JsonWriter *out, json_object *root)
{
	const ThreadsProfile *threads = threads_profile(out->profile);

	put(root, "thread_time", threads ? convert_threads(out, threads) : NULL);
}
