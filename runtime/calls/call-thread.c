/* Allocates a thread's call state, and updates it after a fork, an unload or a change of mode. */
#include "runtime/calls/call-thread.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "runtime/core/module-table.h"

#define FIRST_POOL_SIZE ((size_t)256 << 10)
#define POOL_SIZE_MAX ((size_t)8 << 20)

static struct call_frame no_frame = { .edge = &call_thread_none.base_edge };
static struct call_thread *by_slot[ARENA_THREADS];
static struct call_thread *all_mapped;

struct call_thread call_thread_none = { .top = &no_frame,
					.latest = &call_thread_none.base_edge,
					.base_edge.successor = &call_thread_none.base_edge };

__thread struct call_threads weft_calls = { &call_thread_none, &call_thread_none,
					    &call_thread_none };

static struct call_pool *map_pool(size_t size)
{
	if (weft_runtime.sandboxed)
		return NULL;

	struct call_pool *pool =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pool == MAP_FAILED)
		return NULL;
	pool->size = size;
	return pool;
}

void *call_thread_allocate(struct call_thread *thread, size_t size)
{
	size = roundup(size, CACHE_LINE);
	while (thread->pool_used + size > thread->pool->size) {
		struct call_pool *pool = thread->pool;

		if (!pool->next)
			pool->next = map_pool(
				MAX(size + CACHE_LINE, MIN(2 * pool->size, POOL_SIZE_MAX)));
		if (!pool->next)
			return NULL;
		thread->pool = pool->next;
		thread->pool_used = CACHE_LINE;
	}

	char *memory = (char *)thread->pool + thread->pool_used;

	thread->pool_used += size;
	return memset(memory, 0, size);
}

static void take_slot(struct call_thread *thread, struct arena_thread *slot)
{
	thread->slot = slot;
	thread->image = weft_thread.image;
	thread->pid = weft_runtime.identity.pid;
	/* After a fork that glibc did not make, its id of the thread is wrong. */
	thread->tid = weft_runtime.attached_image && !weft_runtime.sandboxed ? gettid() : 0;
	thread->chunk = NULL;
	thread->clocks.known = 0;
	thread->base_edge.tally = &slot->calls.outside;
	by_slot[weft_thread.slot_index] = thread;
}

/* Empties the thread's state, but keeps its memory pools. */
static bool reset(struct call_thread *thread, struct arena_thread *slot)
{
	memset(&thread->version, 0,
	       offsetof(struct call_thread, next_mapped) - offsetof(struct call_thread, version));
	thread->is_changing = true;
	thread->pool = &thread->first_pool;
	thread->pool_used = sizeof *thread + DEFERRED_HOOKS_MAX * sizeof *thread->deferred;
	take_slot(thread, slot);
	return call_edges_init(thread) && call_stacks_init(thread);
}

/*
 * An entry from before a fork cannot be reused, because the thread that forked may still own it.
 * Nor can one from a later attach than the one in which this thread took its slot.
 */
static struct call_thread *reuse_or_map(void)
{
	struct call_thread *thread = by_slot[weft_thread.slot_index];

	if (thread && thread->image == weft_thread.image)
		return thread;
	thread = (struct call_thread *)map_pool(FIRST_POOL_SIZE);
	if (!thread)
		return NULL;
	do
		thread->next_mapped = CMM_LOAD_SHARED(all_mapped);
	while (uatomic_cmpxchg(&all_mapped, thread->next_mapped, thread) != thread->next_mapped);
	return thread;
}

/* State from before a fork has the parent's ids, and may be that of the thread that forked. */
static bool has_exited(const struct call_thread *thread)
{
	return thread->tid && thread->pid == getpid() && tgkill(thread->pid, thread->tid, 0) != 0 &&
	       errno == ESRCH;
}

void call_thread_free_unused(void)
{
	process_clear(by_slot, sizeof by_slot);
	for (struct call_thread **link = &all_mapped, *thread; (thread = *link);) {
		if (!has_exited(thread)) {
			link = &thread->next_mapped;
			continue;
		}
		*link = thread->next_mapped;
		for (struct call_pool *pool = &thread->first_pool, *next; pool; pool = next) {
			next = pool->next;
			munmap(pool, pool->size);
		}
	}
}

/* Gives the running functions their paths in a new arena, or their tallies for a new mode. */
static void rebuild_edges(struct call_thread *thread)
{
	const struct call_frame *top = thread->top;

	call_stacks_drop_parked(thread);
	call_edges_invalidate(thread, true);
	for (thread->top = &thread->stack->base; thread->top != top;) {
		struct call_frame *frame = thread->top->inner;
		const struct call_edge *old = frame->edge;
		struct call_edge *edge = call_edges_get(
			thread, (struct call_hook){ old->function, old->call_site, frame->sp,
						    old->return_address });

		if (!edge)
			return;
		edge->frame_size = old->frame_size;
		frame->edge = edge;
		thread->top = frame;
	}
}

struct call_thread *call_thread_prepare(struct arena_thread *slot, enum calls_mode mode)
{
	bool is_new = weft_calls.own == &call_thread_none;
	struct call_thread *thread = is_new ? reuse_or_map() : weft_calls.own;

	if (!thread || ((is_new || thread->is_changing) && !reset(thread, slot)))
		return NULL;
	thread->is_changing = true;
	cmm_barrier();
	weft_calls.own = thread;

	uint32_t unloads = CMM_LOAD_SHARED(weft_module_unloads_done);
	bool has_forked = thread->image != weft_process.image;
	bool was_detached = thread->image < weft_runtime.attached_image;

	if (has_forked)
		take_slot(thread, slot);
	if (has_forked || thread->mode != mode) {
		thread->mode = mode;
		/* While nothing is recorded, any of the running functions may return unseen. */
		if (mode == CALLS_OFF || was_detached)
			thread->top = &thread->stack->base;
		rebuild_edges(thread);
		slot->calls.since =
			has_forked && !was_detached ? weft_runtime.image_began : process_now();
	} else if (thread->unloads != unloads) {
		call_edges_invalidate(thread, false);
	}
	thread->unloads = unloads;
	return thread;
}
