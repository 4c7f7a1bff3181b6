/*
 * Records the calls of patched functions, as the hooks of -finstrument-functions do for theirs.
 * This file is compiled without vector registers; see patch-wrapper.h.
 *
 * A function that is reached by a tail call already returns to a thunk, and gets no second one. It
 * counts as called by the function that jumped to it, and both end with the one return.
 */
#include "runtime/calls/calls.h"
#include "runtime/patch/patch-wrapper.h"
#include "runtime/patch/stubs.h"
#include "unwind/patched.h"
#include "unwind/unwind.h"

#define PROBES_MAX 256

_Static_assert(offsetof(struct patch, entry.code) == PATCH_CODE, "see stubs.h");
_Static_assert(offsetof(struct patch, entry.stack_words) == PATCH_STACK_WORDS, "see stubs.h");
_Static_assert(offsetof(struct patch_call, patch) == CALL_PATCH, "see stubs.h");
_Static_assert(offsetof(struct patch_call, stack) == CALL_STACK, "see stubs.h");

uintptr_t patch_return_addresses[THUNKS];
uintptr_t patch_saved_state_size;
PatchWrapper *patch_wrapper;

struct slow_hook {
	struct call_hook hook;
	bool is_exit;
};

static void record_slowly(void *data)
{
	const struct slow_hook *slow = data;
	enum calls_mode mode = weft_runtime.settings.calls;

	if (mode != CALLS_OFF)
		weft_calls_slowly(slow->hook.function, slow->hook.call_site, slow->hook.sp,
				  slow->hook.return_address, mode, slow->is_exit);
}

/* The kernel's clock, if it is the one in use, touches no vector register either. */
CALLS_INLINE bool try_to_record(bool is_exit, struct call_hook hook)
{
	struct call_thread *thread = weft_calls.fast;
	enum calls_mode mode = weft_runtime.settings.calls;

	if (caa_likely(mode == CALLS_TRACE && weft_runtime.clock == CLOCK_SOURCE_CYCLES))
		return calls_try(thread, CALLS_TRACE, CLOCK_SOURCE_CYCLES, is_exit, hook,
				 &weft_thread);
	return mode == CALLS_OFF ||
	       calls_try(thread, mode, weft_runtime.clock, is_exit, hook, &weft_thread);
}

CALLS_INLINE void record(bool is_exit, struct call_hook hook)
{
	if (caa_unlikely(!try_to_record(is_exit, hook)))
		patch_call_saving_vectors(record_slowly, &(struct slow_hook){ hook, is_exit });
}

/* Ends @frame's call. The hook looks like an exit hook that was reached by a tail call. */
CALLS_INLINE void record_exit(const struct call_frame *frame)
{
	const struct call_edge *edge = frame->edge;

	record(true, (struct call_hook){ edge->function, edge->call_site,
					 frame->sp + PATCHED_FRAME_SIZE, edge->call_site });
}

/* Ends the calls from the top one down to @last, and includes that. */
static __attribute__((noinline)) void record_exits(const struct call_frame *top,
						   const struct call_frame *last)
{
	for (; top != last->outer; top = top->outer)
		record_exit(top);
}

static const struct call_frame *outermost_tail_caller(const struct call_frame *frame)
{
	while (frame->outer->sp == frame->sp)
		frame = frame->outer;
	return frame;
}

/* Functions may jump to each other for ever, so the second turn of one ends its first. */
static void end_cycle_of_tail_calls(uintptr_t function, uintptr_t sp)
{
	const struct call_frame *top = weft_calls.own->top;

	for (const struct call_frame *frame = top; frame->sp == sp; frame = frame->outer) {
		if (frame->edge->function == function) {
			record_exits(top, frame);
			return;
		}
	}
}

static size_t first_thunk_for(uintptr_t return_address)
{
	return return_address * HASH_MULTIPLIER >> (64 - THUNK_BITS);
}

/*
 * Code without unwind data has usually been generated, and a garbage collector may read the return
 * addresses that lead into it. A coroutine's first function returns to the start of a function.
 */
static void forget_if_generated(void *data)
{
	uintptr_t *address = data;

	if (!unwind_find_function(*address - 1) && !unwind_find_function(*address))
		*address = 0;
}

/* Returns THUNKS if there can be no thunk for this address. */
static __attribute__((noinline)) size_t find_or_claim_thunk(uintptr_t return_address)
{
	for (size_t probe = 0; probe < PROBES_MAX && return_address; probe++) {
		size_t index = (first_thunk_for(return_address) + probe) % THUNKS;
		uintptr_t *entry = &patch_return_addresses[index];

		if (!CMM_LOAD_SHARED(*entry)) {
			patch_call_saving_vectors(forget_if_generated, &return_address);
			uatomic_cmpxchg(entry, 0, return_address);
		}
		if (return_address && CMM_LOAD_SHARED(*entry) == return_address)
			return index;
	}
	process_count_loss(LOSS_PATCHED_CALL);
	return THUNKS;
}

uintptr_t patch_hook_enter(const struct patch *patch, const uintptr_t *stack)
{
	struct call_hook hook = { patch->hook_return - 1, *stack, (uintptr_t)stack,
				  patch->hook_return };
	size_t index = first_thunk_for(hook.call_site);
	uintptr_t thunk = 0;

	if (caa_unlikely(hook.call_site - (uintptr_t)patch_thunks < THUNKS * THUNK_SIZE)) {
		hook.call_site = patched_return_address(hook.call_site);
		end_cycle_of_tail_calls(hook.function, hook.sp);
	} else {
		if (caa_unlikely(CMM_LOAD_SHARED(patch_return_addresses[index]) != hook.call_site))
			index = find_or_claim_thunk(hook.call_site);
		if (caa_unlikely(index == THUNKS))
			return 0;
		thunk = (uintptr_t)patch_thunks + index * THUNK_SIZE;
	}
	record(false, hook);
	return thunk;
}

void patch_hook_exit(const uintptr_t *stack)
{
	const struct call_frame *top = weft_calls.fast->top;
	struct call_hook hook = { CALL_ALL_PATCHED, *stack, (uintptr_t)stack + PATCHED_FRAME_SIZE,
				  *stack };

	if (caa_unlikely(!call_frame_is_left_by(top, hook)))
		patch_call_saving_vectors(record_slowly, &(struct slow_hook){ hook, true });
	else if (caa_likely(top->outer->sp != top->sp))
		record_exit(top);
	else
		record_exits(top, outermost_tail_caller(top));
}

/*
 * An exception or a cancellation is leaving a patched function. The unwinder's context would say
 * which, but its layout depends on the unwinder that the program has. Normally it is the top one.
 */
_Unwind_Reason_Code patch_hook_unwind(int version, _Unwind_Action actions)
{
	const struct call_frame *top = weft_calls.own->top;

	(void)version;
	if (actions & _UA_CLEANUP_PHASE &&
	    call_is_patched(top->edge->function, top->edge->return_address))
		record_exits(top, outermost_tail_caller(top));
	return _URC_CONTINUE_UNWIND;
}
