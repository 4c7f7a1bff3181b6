/*
 * What one thread knows about its calls: a stack of the instrumented functions that are running
 * (frames), and a table of the calls that it has made before (edges). This state is in private
 * memory. A forked child inherits it, and a later thread in the same slot reuses it.
 *
 * Every change needs the guard, except for the pushes and pops of calls that read no clock.
 */
#pragma once

#include "runtime/core/thread.h"
#include "weft/threads.h"

/* A flag in an edge's path or context: the call is not recorded, so its time goes to its caller. */
#define CALL_HIDDEN (1U << 31)

/* These take the place of a hidden call's path. Only the last can have recorded calls inside it. */
#define CALL_LOST CALL_HIDDEN
#define CALL_EXCLUDED (CALL_HIDDEN | 1)
#define CALL_NOT_INCLUDED (CALL_HIDDEN | CALL_PATHS)

#define CALL_FRAME_SIZE_BITS 24

#define DEFERRED_HOOKS_MAX 1024

/* A patched function is entered when its machine frame holds only the return address. */
#define PATCHED_FRAME_SIZE sizeof(uintptr_t)

/* In place of an exit hook's function: all the patched functions that share the machine frame. */
#define CALL_ALL_PATCHED 1

/*
 * The arguments and the position of one call of a hook. For a patched function, the enter hook
 * seems to return to its second byte, and the exit hook seems to be a tail call.
 */
struct call_hook {
	uintptr_t function;
	uintptr_t call_site;
	uintptr_t sp; /* The stack pointer of the hook's caller, which is the hook's CFA. */
	uintptr_t return_address;
};

enum call_edge_kind {
	EDGE_TIMED,
	EDGE_SAMPLED, /* A recorded call of the tick mode. */
	/* From here on, the call has no time of its own. */
	EDGE_HIDDEN, /* Its path has CALL_HIDDEN. */
	EDGE_TINY,   /* It is counted, and its time goes to its caller. */
};

/*
 * A call that has been made before from one context, which is the caller's path. The unwinder has
 * confirmed that the top frame really was the caller when the distance between the two stack
 * pointers was from @gap to just below @gap + @span.
 */
struct call_edge {
	alignas(CACHE_LINE) uintptr_t function;
	uintptr_t call_site;
	uintptr_t return_address;
	uint32_t context;
	uint32_t path;
	uintptr_t gap;
	uint32_t span; /* 0 also means that @path, @kind and @tally have to be looked up. */
	uint8_t kind;
	/* From the stack pointer to the CFA, or 0 if that is unknown. */
	uint32_t frame_size : CALL_FRAME_SIZE_BITS;
	struct call_tally *tally;
	struct call_edge *successor; /* The call that followed this one last time. Never NULL. */
};

/* A running function. Frames are linked in advance, so that a call allocates nothing. */
struct call_frame {
	uintptr_t sp;
	struct call_edge *edge;
	struct call_frame *outer;
	struct call_frame *inner;
	uint32_t hidden; /* CALL_HIDDEN at the depth limit and beyond, or else 0. */
	uint32_t depth;
};

/* The frames on one machine stack. Each coroutine has its own. */
struct call_stack {
	struct call_frame base; /* It stands for no function, and has depth 0. */
	struct call_frame *top; /* Valid only while the stack is parked. */
	struct call_stack *next;
};

struct deferred_hook {
	struct call_hook hook;
	uint64_t time;
	bool is_exit;
};

/* The header of a mapping that call_thread_allocate() takes memory from. */
struct call_pool {
	struct call_pool *next;
	size_t size;
};

struct call_thread {
	struct call_pool first_pool;
	uint32_t version; /* The calls_version() for which the edges are valid. */
	enum calls_mode mode;
	struct call_frame *top;
	struct call_edge *latest; /* The last call that the fast path took. */
	struct call_edge **buckets;
	uint32_t bucket_mask;
	uint32_t deferred_count;
	struct arena_thread *slot;
	/* In the trace mode: where the ring's current segment is, and the head at its start. */
	char *segment;
	uint64_t segment_head;

	uint32_t image;
	uint32_t unloads;
	bool is_changing; /* Set in the slow path. It stays set if a signal handler jumps out. */
	uint32_t edge_count;
	struct call_pool *pool;
	size_t pool_used;
	struct call_chunk *chunk;
	struct call_stack *stack;
	struct call_stack *free_stacks;
	struct call_stack **parked; /* Hashed by the page of their top frames. NULL at first. */
	struct call_edge base_edge;
	/* When the thread last answered the drain, and what its clocks read then. */
	uint64_t answered_at;
	uint64_t answered_ns;
	struct thread_clocks clocks;
	int32_t pid; /* These two name the thread that used it last. */
	int32_t tid;
	struct call_thread *next_mapped;
	struct deferred_hook deferred[]; /* DEFERRED_HOOKS_MAX of them. */
};

/* Never NULL, but call_thread_none instead. That has no mode or frames, and is never written. */
struct call_threads {
	struct call_thread *own;
	struct call_thread *fast; /* Equals @own while the fast path may be used. */
	/* Equals @fast if the exported hooks may record at once; see weft_calls_init(). */
	struct call_thread *direct;
};

extern WEFT_SHARED __thread struct call_threads weft_calls
	__attribute__((tls_model("initial-exec")));

extern struct call_thread call_thread_none;

/* Returns the context of the calls that the frame's function makes. */
static inline uint32_t call_frame_context(const struct call_frame *frame)
{
	return frame->edge->path | frame->hidden;
}

static inline bool call_edge_matches(const struct call_edge *edge, uint32_t context,
				     struct call_hook hook)
{
	return caa_likely(edge->return_address == hook.return_address) &&
	       caa_likely(edge->call_site == hook.call_site) &&
	       caa_likely(edge->context == context) && caa_likely(edge->function == hook.function);
}

/* Returns the bucket that has the edge, or else the empty one where it belongs. */
static inline struct call_edge **call_bucket(const struct call_thread *thread, uint32_t context,
					     struct call_hook hook)
{
	/* Read the mask first, because a signal handler may grow the table in between. */
	uint32_t mask = CMM_LOAD_SHARED(thread->bucket_mask);
	struct call_edge **buckets = CMM_LOAD_SHARED(thread->buckets);
	uint32_t at = (hook.return_address + 2 * hook.call_site + context) * HASH_MULTIPLIER >> 32;

	while (caa_likely(buckets[at & mask]) &&
	       caa_unlikely(!call_edge_matches(buckets[at & mask], context, hook)))
		at++;
	return &buckets[at & mask];
}

static inline struct call_edge *call_edge_find(const struct call_thread *thread, uint32_t context,
					       struct call_hook hook)
{
	return *call_bucket(thread, context, hook);
}

/* Returns whether the top frame is known to be the one that has made this call. */
static inline bool call_edge_fits(const struct call_edge *edge, const struct call_frame *top,
				  struct call_hook hook)
{
	return edge && top->sp - hook.sp - edge->gap < edge->span;
}

/* Returns whether an exit hook, which may be a tail call, is that of @top. @edge is @top's. */
static inline bool call_frame_returns(const struct call_frame *top, const struct call_edge *edge,
				      struct call_hook hook)
{
	if (caa_unlikely(edge->function != hook.function))
		return false;

	/* A branch would cost more than this mask does. */
	uint32_t if_tail_call = -(uint32_t)(hook.return_address == hook.call_site);

	return caa_likely(hook.sp == top->sp + (edge->frame_size & if_tail_call));
}

static inline bool call_is_patched(uintptr_t function, uintptr_t hook_return_address)
{
	return hook_return_address == function + 1;
}

/* Returns whether an exit hook for CALL_ALL_PATCHED ends this frame. */
static inline bool call_frame_is_left_by(const struct call_frame *frame, struct call_hook hook)
{
	return frame->sp + PATCHED_FRAME_SIZE == hook.sp &&
	       frame->edge->call_site == hook.call_site;
}

/* Returns the frame that gets the time while @frame is the top one. */
static inline struct call_frame *call_frame_timed(struct call_frame *frame)
{
	while (frame->edge->kind >= EDGE_HIDDEN)
		frame = frame->outer;
	return frame;
}

/* call-thread.c */

/* Updates the thread's state for the current image and mode. Returns NULL if memory runs out. */
struct call_thread *call_thread_prepare(struct arena_thread *slot, enum calls_mode mode);

/* Returns zeroed memory that is aligned to a cache line, or NULL. */
void *call_thread_allocate(struct call_thread *thread, size_t size);

/* Call this before an attach. It frees the state of threads that have exited since the last. */
void call_thread_free_unused(void);

/* call-edges.c */

bool call_edges_init(struct call_thread *thread);

/* Returns the edge, with its path and tally, for a call by the top frame. NULL means no memory. */
struct call_edge *call_edges_get(struct call_thread *thread, struct call_hook hook);

/* Notes that the top frame has been seen to make this call. */
void call_edge_confirm(struct call_edge *edge, const struct call_frame *top, struct call_hook hook);

/* Makes the slow path look up every edge again before its next use. */
void call_edges_invalidate(struct call_thread *thread, bool forget_tallies);

/* Returns how many of the outermost frames --include leaves out. */
uint32_t call_edges_count_not_included(const struct call_thread *thread);

/* call-tables.c */

/* Returns the path of the call, made on path @from, or CALL_PATH_NONE if there is no room. */
uint32_t call_tables_find_path(const struct call_edge *edge, uint32_t from);

/* Returns whether @path has at least @depth calls. */
bool call_tables_path_reaches(uint32_t path, uint64_t depth);

/* Returns NULL if there is no room. */
struct call_tally *call_tables_claim_tally(struct call_thread *thread, uint32_t from,
					   uint32_t path);

/* call-stacks.c */

bool call_stacks_init(struct call_thread *thread);

/* Makes sure that there is a frame inside the top one. */
bool call_stacks_grow(struct call_thread *thread);

void call_stacks_drop_parked(struct call_thread *thread);

/*
 * Makes the innermost function that is really running the top frame, whatever longjmp(), an
 * exception or a switch of stacks has done. Returns the size of the machine frame that called the
 * hook, or 0.
 */
uint32_t call_stacks_sync(struct call_thread *thread, struct call_hook hook, bool is_exit);
