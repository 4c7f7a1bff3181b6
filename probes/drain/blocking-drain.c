/*
 * Emits the blocking calls in a thread's ring, and the names of their objects. A call is in the
 * ring only once it has returned, so each epoch also lists the calls that are still open.
 */
#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/un.h>

#include "probes/drain/drain-state.h"
#include "weft/hash.h"

/* A call is sure to be recorded if it lasts for 1 ms. This leaves room for a rough tick length. */
#define LONG_CALL_NS (900 * NS_PER_US)

/* The drop-in has no last pass when a session stops, so it lists the open calls this often. */
#define DROPIN_CHECKPOINT_NS (250 * NS_PER_MS)

#define CLIENT_PREFIX "client of "

void blocking_drain_use_wakers(struct drain *drain, struct waker_table *table)
{
	drain->blocking.wakers = table;
}

struct waker blocking_drain_last_user(struct drain *drain, uint64_t key)
{
	struct waker_table *table = drain->blocking.wakers;

	return table && key ? waker_table_last_user(table, key) : (struct waker){ 0 };
}

uint32_t objects_ensure(struct drain *drain, const char *name)
{
	struct drain_blocking *blocking = &drain->blocking;
	uint64_t hash = 1;

	if (!name || !*name)
		return 0;
	for (const char *at = name; *at; at++)
		hash = ((hash ^ hash >> 32) + (uint8_t)*at) * HASH_MULTIPLIER;

	struct known_object *object = &blocking->objects[(hash >> 32) % OBJECT_CACHE_SIZE];

	if (!object->id || object->hash != hash)
		*object = (struct known_object){ .hash = hash, .id = ++blocking->last_object_id };
	if (object->defined_epoch != drain->epoch) {
		object->defined_epoch = drain->epoch;
		drain_emit(drain, object, drain->now, 0, object->id, name);
	}
	return object->id;
}

/* An abstract name begins with a NUL and may have more. They are shown as "@", as ss(8) does. */
static void format_unix_address(char *text, const struct sockaddr_un *address, size_t size)
{
	size_t length = size - MIN(size, offsetof(struct sockaddr_un, sun_path));

	length = MIN(length, sizeof address->sun_path);
	memcpy(text, address->sun_path, length);
	text[length] = '\0';
	for (size_t i = 0; i < length && !address->sun_path[0]; i++)
		text[i] = text[i] ?: '@';
}

/* @text has room for OBJECT_NAME_SIZE bytes less the prefix. */
static void format_address(char *text, const struct object_name *name)
{
	const size_t room = OBJECT_NAME_SIZE - sizeof CLIENT_PREFIX;
	char host[INET6_ADDRSTRLEN] = "";
	union {
		struct sockaddr_un local;
		struct sockaddr_in in;
		struct sockaddr_in6 in6;
	} address = { 0 };

	memcpy(&address, name->bytes, MIN(name->size, sizeof address));
	if (address.local.sun_family == AF_UNIX) {
		format_unix_address(text, &address.local, name->size);
	} else if (address.in.sin_family == AF_INET) {
		inet_ntop(AF_INET, &address.in.sin_addr, host, sizeof host);
		snprintf(text, room, "%s:%u", host, ntohs(address.in.sin_port));
	} else if (address.in6.sin6_family == AF_INET6) {
		inet_ntop(AF_INET6, &address.in6.sin6_addr, host, sizeof host);
		snprintf(text, room, "[%s]:%u", host, ntohs(address.in6.sin6_port));
	} else {
		snprintf(text, room, "socket of family %u", address.local.sun_family);
	}
}

static uint32_t ensure_object(struct drain *drain, const struct object_name *name)
{
	char text[OBJECT_NAME_SIZE + 1] = "";
	uint32_t number = 0;

	memcpy(&number, name->bytes, MIN(name->size, sizeof number));
	if (name->format == OBJECT_TEXT)
		memcpy(text, name->bytes, name->size);
	else if (name->format == OBJECT_ADDRESS)
		format_address(text, name);
	else if (name->format == OBJECT_CLIENT)
		format_address(stpcpy(text, CLIENT_PREFIX), name);
	else if (name->format == OBJECT_SOCKET)
		snprintf(text, sizeof text, "socket:[%u]", number);
	else if (name->format == OBJECT_CHILD)
		snprintf(text, sizeof text, "child %u", number);
	return objects_ensure(drain, text);
}

/* A reader knows a call by its start, and converting the ticks twice may give different times. */
static uint64_t start_ns(struct drain *drain, int index, uint64_t ticks)
{
	struct anchor *start = &drain->blocking.last_start[index];

	if (start->ticks != ticks)
		*start = (struct anchor){ ticks, tick_converter_ns(drain->tick_converter, ticks) };
	return start->ns;
}

static void emit_call(struct drain *drain, int index, const struct blocking_entry *entry)
{
	struct tick_converter *converter = drain->tick_converter;
	uint64_t time = tick_converter_ns(converter, entry->time);
	struct blocking_call_event call = {
		.since = MIN(start_ns(drain, index, entry->since), time),
		.weight = entry->weight ? tick_converter_duration_ns(converter, entry->weight) : 0,
		.running = entry->running_ns,
		.waker_pid = entry->waker.pid,
		.waker_tid = entry->waker.tid,
		.stack = entry->stack,
		.object = ensure_object(drain, &entry->object),
		.kind = entry->kind,
		.flags = entry->flags,
	};

	uint64_t woken = entry->waker.pid ? tick_converter_ns(converter, entry->waker.time) : 0;

	call.woken = woken ? MIN(MAX(woken, call.since), time) : 0;
	definitions_ensure_stack(drain, call.stack);
	drain_emit(drain, blocking_call, time, drain->threads[index].tid, &call);
}

static size_t read_entries(struct drain *drain, int index, const uint64_t *words, size_t count)
{
	const size_t fixed_size = blocking_entry_size(0);
	struct blocking_entry entry;

	if (count * 8 < fixed_size)
		return 0;
	memcpy(&entry, words, fixed_size);
	cmm_barrier(); /* As in ring_reader_copy(). */

	size_t size = blocking_entry_size(entry.object.size);

	if (entry.type != ENTRY_BLOCKING_CALL || entry.object.size > OBJECT_NAME_SIZE ||
	    count * 8 < size)
		return 0;
	memcpy(entry.object.bytes, (const char *)words + fixed_size, entry.object.size);
	emit_call(drain, index, &entry);
	return size / 8;
}

static void end_thread(struct drain *drain, int index, bool exited)
{
	const uint64_t ticks = 1 << 20;
	uint64_t *long_ticks = &drain_slot_at(drain, index)->blocking.long_ticks;

	if (exited || CMM_LOAD_SHARED(*long_ticks))
		return;

	uint64_t ns = tick_converter_duration_ns(drain->tick_converter, ticks);

	if (ns)
		CMM_STORE_SHARED(*long_ticks, LONG_CALL_NS * ticks / ns);
}

static void emit_open_call(struct drain *drain, int index)
{
	const struct arena_thread *slot = drain_slot_at(drain, index);
	int32_t tid = drain->threads[index].tid;
	struct open_call open;

	/* A busy thread is recording the call's end, which may lie before this pass. */
	if (CMM_LOAD_SHARED(slot->state) != THREAD_LIVE || !tid ||
	    !open_call_read(&slot->blocking.open, &open) || CMM_LOAD_SHARED(slot->busy) % 2)
		return;

	if (tick_converter_ns(drain->tick_converter, open.since) + LONG_CALL_NS > drain->now)
		return;

	struct blocked_event block = {
		.since = start_ns(drain, index, open.since),
		.kind = open.kind,
		.flags = BLOCK_OPEN_CALL | (checkpoint_has_holds(slot) ? BLOCK_HOLDS_LOCK : 0),
	};

	block.stack = threads_drain_open_stack(drain, tid, block.since) ?: open.site;
	block.object = objects_ensure(drain, threads_drain_open_object(drain, tid, block.since));
	definitions_ensure_thread(drain, index);
	definitions_ensure_stack(drain, block.stack);
	drain_emit(drain, blocked, drain->now, tid, &block);
}

static void end_pass(struct drain *drain, bool last)
{
	struct drain_blocking *blocking = &drain->blocking;

	if (!last && blocking->checkpoint_epoch == drain->epoch &&
	    (drain->backend != BACKEND_DROPIN ||
	     drain->now < blocking->checkpoint_time + DROPIN_CHECKPOINT_NS))
		return;
	blocking->checkpoint_epoch = drain->epoch;
	blocking->checkpoint_time = drain->now;

	/* However many calls are open, they must not by themselves end the epoch. */
	uint64_t bytes_before = drain->bytes_in_epoch;

	bitmap_for_each(index, drain->arena->threads_used, ARENA_THREADS)
		emit_open_call(drain, index);
	drain->bytes_in_epoch = bytes_before;
}

const struct drain_subject blocking_drain = { read_entries, end_thread, end_pass, NULL };
