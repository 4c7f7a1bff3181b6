#include "runtime/futex/futex.h"

#include <errno.h>
#include <link.h>
#include <string.h>

#include "runtime/core/module-table.h"
#include "runtime/core/ring.h"
#include "runtime/core/stack-table.h"
#include "runtime/core/thread.h"
#include "runtime/futex/queue-lock.h"
#include "runtime/locks/contention.h"
#include "runtime/locks/lock-table.h"
#include "runtime/locks/waiters.h"
#include "unwind/stack-bounds.h"
#include "weft/futex.h"

#define CALLER_BITS 8
#define SLEEPER_BITS 12
#define MAPPINGS 256

/* A thread seldom holds more locks at once than this, if it had to wait for each. */
#define ENDED_WAITS 4

/* The latest wait on a word. It is only a cache, which another word may overwrite. */
struct sleeper {
	uintptr_t word;
	uintptr_t lock;
	uint32_t stack;
	uint16_t hints;
};

/* A wait that has ended, on a futex that the thread has not woken since. */
struct ended_wait {
	uintptr_t lock;
	uint64_t time;
	uint32_t stack;
	uint16_t hints;
};

struct futex_thread {
	alignas(CACHE_LINE) struct ended_wait ended[ENDED_WAITS];
	struct queue_lock_cache queue_lock;
	/* Together these show whether the rest was left by another thread or a fork's parent. */
	int32_t tid;
	uint32_t image;
};

static struct sleeper sleepers[1 << SLEEPER_BITS];
static struct futex_thread threads[ARENA_THREADS];

static enum futex_caller classify_library(uintptr_t caller)
{
	static const struct {
		char prefix[16];
		enum futex_caller library;
	} libraries[] = {
		{ "liblttng-ust", FUTEX_CALLER_TRACER }, { "liburcu", FUTEX_CALLER_TRACER },
		{ "libweft-", FUTEX_CALLER_TRACER },     { "libstdc++.", FUTEX_CALLER_LIBSTDCXX },
		{ "libtbb.", FUTEX_CALLER_TBB },
	};
	struct dl_find_object object;

	if (find_object((void *)caller, &object) != 0)
		return FUTEX_CALLER_PROGRAM;

	/* After an attach, this library has the name of a descriptor. */
	if (object.dlfo_link_map->l_ld == _DYNAMIC)
		return FUTEX_CALLER_TRACER;

	const char *name = basename(object.dlfo_link_map->l_name);

	for (size_t i = 0; i < CAA_ARRAY_SIZE(libraries); i++) {
		if (strncmp(name, libraries[i].prefix, strlen(libraries[i].prefix)) == 0)
			return libraries[i].library;
	}
	return FUTEX_CALLER_PROGRAM;
}

enum futex_caller weft_futex_find_caller(uintptr_t caller)
{
	/* An entry holds the count of unloads, then the address, and then the answer's two bits. */
	static uint64_t cache[1 << CALLER_BITS];
	uint64_t *entry = &cache[caller * HASH_MULTIPLIER >> (64 - CALLER_BITS)];
	uint64_t key = ((uint64_t)CMM_LOAD_SHARED(weft_module_unloads_done) << 48 ^ caller) << 2;
	uint64_t found = CMM_LOAD_SHARED(*entry);

	if ((found ^ key) >> 2) {
		found = key | classify_library(caller);
		CMM_STORE_SHARED(*entry, found);
	}
	return found & 3;
}

static struct sleeper *sleeper_of(uintptr_t word)
{
	return &sleepers[word * HASH_MULTIPLIER >> (64 - SLEEPER_BITS)];
}

static struct futex_thread *own_state(void)
{
	struct futex_thread *thread = &threads[weft_thread.slot_index];

	if (thread->tid != weft_thread.tid || thread->image != weft_thread.image)
		*thread =
			(struct futex_thread){ .tid = weft_thread.tid, .image = weft_thread.image };
	return thread;
}

static struct ended_wait *find_ended(struct futex_thread *thread, uintptr_t lock)
{
	for (size_t i = 0; i < ENDED_WAITS; i++) {
		if (thread->ended[i].lock == lock)
			return &thread->ended[i];
	}
	return NULL;
}

/*
 * Many calls leave out FUTEX_PRIVATE_FLAG for private memory, as all of libstdc++'s do. Asking
 * /proc is slow, so each answer is kept for its whole mapping.
 */
static bool is_in_shared_memory(struct arena_thread *slot, uintptr_t word)
{
	/* One word each, so that no thread sees half of one. */
	static union known_mapping {
		struct {
			uint64_t first_page : 36;
			uint64_t pages : 27;
			uint64_t is_shared : 1;
		};
		uint64_t bits;
	} mappings[MAPPINGS];
	static uint32_t added;
	struct mapping mapping = { page_of(word), page_of(word) + STACK_PAGE_BYTES, false };
	union known_mapping known;

	for (size_t i = 0; i < MAPPINGS && (known.bits = CMM_LOAD_SHARED(mappings[i].bits)); i++) {
		if (word / STACK_PAGE_BYTES - known.first_page < known.pages)
			return known.is_shared;
	}
	if (module_table_find(word))
		return false;
	lock_table_find_mapping(slot, word, &mapping);
	known = (union known_mapping){ { mapping.start / STACK_PAGE_BYTES,
					 (mapping.end - mapping.start) / STACK_PAGE_BYTES,
					 mapping.is_shared } };
	CMM_STORE_SHARED(mappings[(uatomic_add_return(&added, 1) - 1) % MAPPINGS].bits, known.bits);
	return mapping.is_shared;
}

static unsigned flags_of(struct arena_thread *slot, const struct futex_call *call)
{
	bool is_shared = call->flags & LOCK_SHARED && is_in_shared_memory(slot, call->word);

	return is_shared ? call->flags : call->flags & ~LOCK_SHARED;
}

void weft_futex_begin_wait(struct arena_thread *slot, const struct futex_call *call,
			   struct record *wait)
{
	struct futex_thread *thread = own_state();
	struct queue_lock lock = queue_lock_find(call, &thread->queue_lock);
	struct sleeper *sleeper = sleeper_of(call->word);
	const struct ended_wait *last = find_ended(thread, lock.address);

	wait->lock = (struct lock_identity){ lock.address, .kind = WAIT_FUTEX,
					     .flags = flags_of(slot, call) | lock.flags };
	weft_wait_prepare(slot, wait, call->caller, true);
	wait_announce(wait);
	wait->status = (int16_t)(call->hints | lock.hints);
	if (!(call->hints & FUTEX_EXPECTS_ZERO) ||
	    (sleeper->word == call->word && sleeper->hints & FUTEX_HAS_STATES))
		wait->status |= FUTEX_HAS_STATES;
	/* The system call that follows orders these stores before a waker's loads. */
	*sleeper = (struct sleeper){ call->word, lock.address, wait->stack, wait->status };
	if (last && last->stack == wait->stack)
		wait->status |= FUTEX_REPEATED;
	weft_wait_begin(slot, wait, 0);
}

void weft_futex_end_wait(struct arena_thread *slot, const struct record *wait, int status)
{
	struct futex_thread *thread = own_state();
	struct ended_wait *entry = find_ended(thread, wait->lock.address);
	uint64_t time = weft_wait_end(slot, wait, status, 0);

	if (!entry) {
		entry = thread->ended;
		for (size_t i = 1; i < ENDED_WAITS; i++)
			entry = thread->ended[i].time < entry->time ? &thread->ended[i] : entry;
	}
	*entry = (struct ended_wait){ 0 };
	if (status != ETIMEDOUT && wait->time >= weft_runtime.image_began)
		*entry = (struct ended_wait){ wait->lock.address, time, wait->stack, wait->status };
}

struct futex_wake weft_futex_prepare_wake(uintptr_t word)
{
	struct sleeper sleeper = *sleeper_of(word);
	struct futex_wake wake = { .lock = word };

	if (sleeper.word == word) {
		wake.lock = sleeper.lock;
		wake.waiter_stack = sleeper.stack;
		wake.waiter_hints = sleeper.hints;
	}
	wake.has_waiters =
		waiters_present(waiters_read((const void *)wake.lock), (const void *)wake.lock);

	struct ended_wait *own = thread_has_slot() ? find_ended(own_state(), wake.lock) : NULL;

	if (own) {
		wake.since = own->time;
		wake.own_stack = own->stack;
		wake.own_hints = own->hints;
		*own = (struct ended_wait){ 0 };
	}
	return wake;
}

void weft_futex_hand_off(struct arena_thread *slot, const struct futex_call *call,
			 const struct futex_wake *wake, uint64_t time, unsigned count)
{
	struct record handoff = {
		.type = RECORD_HANDOFF,
		.time = time,
		.since = wake->since,
		.lock = { wake->lock, .kind = WAIT_FUTEX, .flags = flags_of(slot, call) },
		.stack = stack_table_capture(slot, call->caller),
	};

	/* Without a waiter here, the sleeper may be from before a fork, with another arena's id. */
	if (wake->has_waiters) {
		handoff.site = wake->waiter_stack;
		handoff.status = (int16_t)wake->waiter_hints;
	}
	thread_refresh_name(slot);
	if (handoff.lock.flags & LOCK_SHARED)
		lock_table_find_generation(slot, &handoff.lock);
	while (count--)
		ring_write(&slot->ring, &handoff);
}

void weft_futex_give_back(struct arena_thread *slot, const struct futex_wake *wake)
{
	int16_t hints = FUTEX_GIVEN_BACK | (wake->waiter_hints & FUTEX_HAS_STATES);

	ring_write(&slot->ring, &(struct record){ .type = RECORD_HANDOFF,
						  .status = hints,
						  .time = process_now(),
						  .site = wake->own_stack,
						  .lock = { wake->lock, .kind = WAIT_FUTEX } });
}
