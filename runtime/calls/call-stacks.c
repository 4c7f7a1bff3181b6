/*
 * Keeps a thread's call frames in step with its real stack, whose frames are called machine frames
 * here. No exit hook runs for the functions that longjmp() or clang's exceptions skip, and no hook
 * runs when the thread switches to another coroutine. The frames of a coroutine that is not running
 * are parked.
 *
 * Comparing stack pointers is not enough. A call with a large frame lies below a skipped call with
 * a small frame, and so seems to come from it. So when a hook is not where it was last time, the
 * unwinder searches outwards for the first machine frame that has a call frame:
 * - If that call frame is on the current stack, all those inside it were skipped.
 * - If it is on a parked stack, that stack has been resumed.
 * - If there is none, the thread is on a new stack.
 */
#include <sys/param.h>

#include "runtime/calls/call-thread.h"
#include "unwind/unwind.h"

#define FRAMES_AT_ONCE 16
#define PARKED_BUCKETS 1024
#define MACHINE_FRAMES_MAX 1024

/* Addresses that are closer together than this are assumed to be on the same stack. */
#define NEAR_BYTES 4096

struct machine_frame {
	uintptr_t sp; /* 0 if the function has just left by a tail call of the hook. */
	uintptr_t cfa;
	uintptr_t return_address;
};

struct search {
	struct call_thread *thread;
	struct call_hook hook;
	bool is_exit;
	unsigned seen; /* Counts machine frames, from the one that called the hook. */
	uint32_t frame_size;
	uintptr_t end;
	struct call_frame *found;
	struct call_stack **parked; /* The link to the stack of @found, if that is parked. */
};

static uint32_t hidden_at(uint32_t depth)
{
	/* With --include, depths start at an included function. call-edges.c applies the limit. */
	uint64_t limit =
		weft_runtime.settings.calls_include ? 0 : weft_runtime.settings.calls_depth;

	return limit && depth >= limit ? CALL_HIDDEN : 0;
}

bool call_stacks_grow(struct call_thread *thread)
{
	struct call_frame *outer = thread->top;

	if (outer->inner)
		return true;

	/* Deeper stacks grow by more, so that deep recursion seldom takes the slow path. */
	size_t count = FRAMES_AT_ONCE + outer->depth / 2;
	struct call_frame *frames = call_thread_allocate(thread, count * sizeof *frames);

	for (size_t i = 0; frames && i < count; outer = &frames[i++]) {
		frames[i].outer = outer;
		frames[i].depth = outer->depth + 1;
		frames[i].hidden = hidden_at(frames[i].depth);
		outer->inner = &frames[i];
	}
	return frames != NULL;
}

static void free_stack(struct call_thread *thread, struct call_stack *stack)
{
	stack->next = thread->free_stacks;
	thread->free_stacks = stack;
}

static struct call_stack *new_stack(struct call_thread *thread)
{
	struct call_stack *stack = thread->free_stacks;

	if (stack)
		thread->free_stacks = stack->next;
	else
		stack = call_thread_allocate(thread, sizeof *stack);
	if (stack) {
		stack->base.edge = &thread->base_edge;
		stack->top = &stack->base;
	}
	return stack;
}

bool call_stacks_init(struct call_thread *thread)
{
	thread->stack = new_stack(thread);
	thread->top = thread->stack ? thread->stack->top : NULL;
	return thread->stack != NULL;
}

static struct call_stack *unpark(struct call_stack **place)
{
	struct call_stack *stack = *place;

	*place = stack->next;
	return stack;
}

void call_stacks_drop_parked(struct call_thread *thread)
{
	for (size_t i = 0; thread->parked && i < PARKED_BUCKETS; i++) {
		while (thread->parked[i])
			free_stack(thread, unpark(&thread->parked[i]));
	}
}

static struct call_stack **parked_near(const struct call_thread *thread, uintptr_t sp)
{
	return &thread->parked[(sp / NEAR_BYTES * HASH_MULTIPLIER >> 40) % PARKED_BUCKETS];
}

static bool park(struct call_thread *thread, struct call_stack *stack)
{
	if (!thread->parked)
		thread->parked = call_thread_allocate(thread, PARKED_BUCKETS * sizeof(void *));
	if (!thread->parked)
		return false;

	struct call_stack **place = parked_near(thread, stack->top->sp);

	/* A parked stack that began at the same address has been reused, and will never resume. */
	while (*place) {
		if ((*place)->base.inner->sp == stack->base.inner->sp)
			free_stack(thread, unpark(place));
		else
			place = &(*place)->next;
	}
	stack->next = NULL;
	*place = stack;
	return true;
}

static void switch_to(struct call_thread *thread, struct call_stack *stack)
{
	thread->stack->top = thread->top;
	if (!thread->top->depth || !park(thread, thread->stack))
		free_stack(thread, thread->stack);
	thread->stack = stack;
	thread->top = stack->top;
}

/* A function and those inlined into it share a machine frame, and its return address. */
static bool is_in_frame(const struct call_frame *frame, const struct machine_frame *machine)
{
	if (!frame->depth || frame->edge->call_site != machine->return_address)
		return false;
	if (!machine->sp)
		return frame->sp + frame->edge->frame_size == machine->cfa;
	return frame->sp >= machine->sp && frame->sp < machine->cfa;
}

static bool is_tail_call(struct call_hook hook)
{
	return hook.return_address == hook.call_site;
}

/*
 * Returns the caller's frame when an enter hook's own machine frame already has call frames. Either
 * the hook is for an inlined call, or those frames were skipped and a new call from the same place
 * has reused their space. In the second case this returns NULL.
 */
static struct call_frame *find_inline_caller(struct call_frame *innermost,
					     const struct machine_frame *machine,
					     struct call_hook hook)
{
	struct call_frame *caller = innermost;
	uintptr_t outermost = 0;

	for (struct call_frame *frame = innermost; is_in_frame(frame, machine);
	     frame = frame->outer) {
		if (frame->edge->return_address == hook.return_address)
			caller = frame->outer;
		outermost = frame->edge->function;
	}
	if (!is_in_frame(caller, machine))
		return NULL;
	/* A patched function shares the frame if a tail call has left it a thunk to return to. */
	if (call_is_patched(hook.function, hook.return_address))
		return *(const uintptr_t *)hook.sp != hook.call_site ? caller : NULL;

	bool is_inlined = outermost == hook.function ||
			  unwind_find_function(hook.return_address - 1) != hook.function;

	return is_inlined ? caller : NULL;
}

/* Given an exit hook's own machine frame, returns the call frame that is left running. */
static struct call_frame *find_top_after_exit(struct call_frame *innermost,
					      const struct machine_frame *machine,
					      struct call_hook hook)
{
	for (struct call_frame *frame = innermost; is_in_frame(frame, machine);
	     frame = frame->outer) {
		if (frame->edge->function == hook.function)
			return frame->outer;
	}
	return innermost;
}

static bool search_stack(struct search *search, struct call_frame *frame,
			 const struct machine_frame *machine)
{
	while (frame->depth && frame->sp < machine->cfa && !is_in_frame(frame, machine))
		frame = frame->outer;
	if (!is_in_frame(frame, machine))
		return false;
	if (search->seen == 1)
		frame = (search->is_exit ? find_top_after_exit : find_inline_caller)(frame, machine,
										     search->hook);
	search->found = frame;
	return frame != NULL;
}

static bool search_parked(struct search *search, const struct machine_frame *machine)
{
	uintptr_t first = (machine->sp ? machine->sp : machine->cfa - NEAR_BYTES) / NEAR_BYTES;
	uintptr_t last = MIN(machine->cfa / NEAR_BYTES, first + PARKED_BUCKETS);

	for (uintptr_t page = first; page <= last; page++) {
		struct call_stack **place = parked_near(search->thread, page * NEAR_BYTES);

		for (; *place; place = &(*place)->next) {
			if ((*place)->top->sp / NEAR_BYTES == page &&
			    search_stack(search, (*place)->top, machine)) {
				search->parked = place;
				return true;
			}
		}
	}
	return false;
}

static bool visit(uintptr_t sp, uintptr_t cfa, uintptr_t return_address, void *data)
{
	struct search *search = data;
	const struct call_thread *thread = search->thread;
	struct machine_frame machine = { sp, cfa, return_address };

	if (!search->seen) {
		/* weft's own frames come first, and the hook's frame is the last of them. */
		if (cfa == search->hook.sp && is_tail_call(search->hook))
			machine.sp = 0;
		else if (sp != search->hook.sp)
			return cfa <= search->hook.sp;
		/* If these differ, another library's hook has called weft's. */
		if (return_address != search->hook.call_site)
			return false;
		search->frame_size = cfa - search->hook.sp;
	}
	search->seen++;
	search->end = cfa;
	if (search_stack(search, thread->top, &machine) ||
	    (thread->parked && search_parked(search, &machine)))
		return false;
	return search->seen < MACHINE_FRAMES_MAX && (thread->top->depth || thread->parked);
}

/* Without unwind data, comparing stack pointers is all that can be done. */
static void sync_by_address(struct call_thread *thread, struct call_hook hook, bool is_exit)
{
	struct call_frame *top = thread->top;

	while (top->depth && top->sp < hook.sp &&
	       !(is_exit && top->edge->function == hook.function))
		top = top->outer;
	thread->top = is_exit && top->edge->function == hook.function ? top->outer : top;
}

uint32_t call_stacks_sync(struct call_thread *thread, struct call_hook hook, bool is_exit)
{
	struct search search = { .thread = thread, .hook = hook, .is_exit = is_exit };
	bool reached_outermost = unwind_visit(visit, &search);

	if (search.found) {
		if (search.parked)
			switch_to(thread, unpark(search.parked));
		thread->top = search.found;
	} else if (search.seen <= is_tail_call(hook)) {
		sync_by_address(thread, hook, is_exit);
	} else if (thread->top->depth && search.seen < MACHINE_FRAMES_MAX &&
		   (reached_outermost || thread->top->sp - search.end >= NEAR_BYTES)) {
		/* A new stack, since no generated code stopped the walk near the top frame. */
		struct call_stack *stack = new_stack(thread);

		if (stack)
			switch_to(thread, stack);
	}
	return search.frame_size >> CALL_FRAME_SIZE_BITS ? 0 : search.frame_size;
}
