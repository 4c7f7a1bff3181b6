/*
 * Records the calls of an allocator that no ordinary wrapper can stand in for, through patches.
 * This file is compiled without vector registers, and calls other code only through
 * patch_call_saving_vectors(). See runtime/patch/patch-wrapper.h.
 *
 * Of nested calls, the outermost is recorded. So a pool's blocks count, and not the memory that it
 * takes from malloc() to make them.
 */
#include "runtime/bypass/executable.h"
#include "runtime/patch/patch-wrapper.h"
#include "weft/allocator.h"
#include "wrappers/heap/allocation.h"

struct heap_call {
	struct allocation allocation;
	const uintptr_t *stack;
	size_t size;
	const void *old;
	const void *block;
	bool is_freed;
};

static inline uintptr_t cfa_of(const uintptr_t *stack)
{
	return (uintptr_t)(stack + 1);
}

static inline size_t size_of(union allocator_function function, const uintptr_t *arguments)
{
	if (!function.size_argument)
		return function.fixed_size;

	size_t size = arguments[function.size_argument - 1];
	size_t count = function.count_argument ? arguments[function.count_argument - 1] : 1;

	if (caa_likely(!function.copies_string))
		return __builtin_mul_overflow(count, size, &size) ? SIZE_MAX : size;

	/* It is volatile so that the compiler does not call strlen(). */
	const volatile char *text = (const char *)size;
	size_t length = 0;

	while (text && (!function.count_argument || length < count) && text[length])
		length++;
	return length + 1;
}

static void begin_free(void *data)
{
	struct heap_call *call = data;

	call->is_freed = deallocation_begin(call->old, *call->stack);
}

static void begin_allocation(void *data)
{
	struct heap_call *call = data;

	call->allocation = allocation_begin_at(call->size, cfa_of(call->stack), *call->stack);
	if (call->old && !call->allocation.nested)
		begin_free(call);
}

static void end_allocation(void *data)
{
	const struct heap_call *call = data;

	/* If the call failed, the old block is still live. But for size 0, NULL means freed. */
	if (call->is_freed && !call->block && call->size)
		weft_heap_restore(call->allocation.mode, call->old);
	allocation_end(&call->allocation, call->block, *call->stack);
}

static NOINLINE void wrap_free(struct patch_call *patched, const void *block)
{
	patch_call_saving_vectors(begin_free,
				  &(struct heap_call){ .stack = patched->stack, .old = block });
	patch_call_original(patched);
	deallocation_end();
}

static NOINLINE void wrap_allocation(struct patch_call *patched, union allocator_function function,
				     size_t size, const void *old)
{
	struct heap_call call = { .stack = patched->stack, .size = size, .old = old };
	void *const *result = (void *const *)patched->arguments[0];

	patch_call_saving_vectors(begin_allocation, &call);
	patch_call_original(patched);
	if (!function.returns_by_pointer)
		call.block = (const void *)patched->result;
	else if ((int)patched->result == 0)
		call.block = *result;
	if (call.allocation.nested)
		return;
	if (old)
		deallocation_end();
	patch_call_saving_vectors(end_allocation, &call);
}

/* The call is not recorded, but it must still keep the calls inside it from being recorded. */
static inline void skip_allocation(struct patch_call *patched)
{
	bool is_outermost = !weft_heap.outer_cfa;

	if (is_outermost) {
		weft_heap.outer_return = *patched->stack;
		weft_heap.outer_cfa = cfa_of(patched->stack);
	}
	patch_call_original(patched);
	if (is_outermost)
		weft_heap.outer_cfa = 0;
}

static void wrap(struct patch_call *patched)
{
	union allocator_function function = { .data = patched->patch->entry.data };
	const void *old = function.freed_argument
				  ? (const void *)patched->arguments[function.freed_argument - 1]
				  : NULL;
	bool is_wanted = old && deallocation_is_wanted(old);

	if (function.size_argument || function.fixed_size) {
		size_t size = size_of(function, patched->arguments);

		if (!is_wanted && heap_skips(size))
			skip_allocation(patched);
		else
			wrap_allocation(patched, function, size, old);
	} else if (is_wanted) {
		wrap_free(patched, old);
	} else {
		patch_call_original(patched);
	}
}

void patched_heap_prepare(void)
{
	if (CMM_LOAD_SHARED(weft_process.image) && backend_heap_mode() != HEAP_OFF &&
	    (weft_runtime.settings.patches || executable_may_have_allocator()))
		patch_wrapper = wrap;
}
