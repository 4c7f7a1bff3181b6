#include "probes/drain/long-calls.h"

#include "probes/drain/drain-state.h"

#define OVERDUE_NS NS_PER_S

void drain_watch_long_calls(struct drain *drain, struct call_watcher watcher)
{
	drain->long_calls.watcher = watcher;
}

static uint64_t find_limit(struct drain *drain, uint32_t path)
{
	uint64_t function = calls_drain_read_path(drain, path).function;
	struct arena_module module;
	const char *file =
		definitions_read_module(drain, definitions_find_module(drain, function), &module);

	return file ? drain->long_calls.watcher.find_limit(file, function - module.bias) : 0;
}

static uint64_t limit_of(struct drain *drain, uint32_t path)
{
	struct long_calls *calls = &drain->long_calls;

	if (!calls->limit_of_path[path]) {
		uint64_t limit = find_limit(drain, path);
		size_t index = limit != 0;

		while (index < CALL_LIMITS_MAX && calls->limits[index] &&
		       calls->limits[index] != limit)
			index++;
		calls->limits[index] = limit;
		calls->limit_of_path[path] = index + 1;
	}
	return calls->limits[calls->limit_of_path[path] - 1];
}

void long_calls_enter(struct drain *drain, int index, uint64_t time, uint32_t path)
{
	struct watched_thread *thread = &drain->long_calls.threads[index];
	uint64_t limit = limit_of(drain, path);

	thread->depth++;
	if (limit && thread->count < WATCHED_CALLS_MAX)
		thread->calls[thread->count++] =
			(struct watched_call){ time + limit, thread->depth };
}

void long_calls_move(struct drain *drain, int index, uint64_t time, uint32_t depth)
{
	struct watched_thread *thread = &drain->long_calls.threads[index];

	thread->depth = depth;
	while (thread->count && thread->calls[thread->count - 1].depth > depth) {
		if (time >= thread->calls[--thread->count].deadline)
			drain->long_calls.watcher.on_long_call();
	}
}

void long_calls_leave(struct drain *drain, int index, uint64_t time)
{
	long_calls_move(drain, index, time, drain->long_calls.threads[index].depth - 1);
}

void long_calls_check(struct drain *drain, int index, bool has_ended)
{
	struct watched_thread *thread = &drain->long_calls.threads[index];

	if (has_ended)
		long_calls_move(drain, index, drain->now, 0);
	for (uint32_t i = 0; i < thread->count; i++) {
		if (drain->now > OVERDUE_NS &&
		    drain->now - OVERDUE_NS >= thread->calls[i].deadline) {
			thread->calls[i].deadline = UINT64_MAX;
			drain->long_calls.watcher.on_long_call();
		}
	}
}
