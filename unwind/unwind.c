/*
 * A stack that is not in the stack cache is walked. A step by unwind data has one of three speeds:
 * - Nearly every step finds a plain rule in the first way of the rule cache. That case is inline.
 * - Other steps search the remaining ways, derive the rule, or apply one of the rarer kinds.
 * - The slowest steps need registers that the cursor does not track. A full context then catches up
 *   with the cursor, takes that one step, and passes its position back.
 */
#include "unwind/unwind.h"

#include "unwind/context.h"
#include "unwind/cursor.h"
#include "unwind/fde.h"
#include "unwind/frame-pointer.h"
#include "unwind/rule-cache.h"
#include "unwind/self.h"
#include "unwind/stack-cache.h"

enum {
	MAX_OWN_FRAMES = 16,
	MAX_SEARCHED_FRAMES = 4096,
};

enum step {
	STEP_CALLER,
	STEP_INTERRUPTED, /* The step crossed a signal frame, perhaps to another stack. */
	STEP_OUTERMOST,
	STEP_NO_DATA,
	STEP_LOST,
};

/* The state of the slower steps. The hot loop has its own copy of the cursor, in registers. */
struct walk {
	struct cursor cursor;
	uintptr_t ceiling;
	uintptr_t interrupted_pc;
	uintptr_t link;          /* The link register at @interrupted_pc. */
	uintptr_t checked_page;  /* See stack_bounds_check(). */
	uintptr_t checked_until; /* See frame_pointer_step(). */
	bool lacks_sp;           /* Only frame pointers can be followed from here on. */
	bool is_foreign;
	bool uses_cache;
	bool has_context;
	struct context context;
};

static ALWAYS_INLINE void walk_init(struct walk *walk, uintptr_t sp)
{
	walk->ceiling = stack_bounds_ceiling(sp);
	walk->is_foreign = stack_bounds_is_foreign(sp);
	walk->checked_page = 0;
	walk->checked_until = 0;
	walk->lacks_sp = false;
	walk->interrupted_pc = 0;
	walk->uses_cache = rule_cache_is_usable();
	walk->has_context = false;
}

/* A ceiling of 0 makes every inline step fail, which turns that step off without an extra test. */
static ALWAYS_INLINE uintptr_t walk_inline_ceiling(const struct walk *walk)
{
	return walk->uses_cache && !walk->is_foreign ? walk->ceiling : 0;
}

static enum step apply_plain(struct walk *walk, uint32_t rule)
{
	uintptr_t cfa = cursor_cfa(&walk->cursor, rule);

	if (walk->is_foreign &&
	    (!stack_bounds_check(rule_fp_location(rule, cfa), &walk->checked_page) ||
	     !stack_bounds_check(rule_return_location(rule, cfa), &walk->checked_page)))
		return STEP_LOST;
	return cursor_step(&walk->cursor, rule, walk->ceiling) ? STEP_CALLER : STEP_LOST;
}

static enum step apply_realigned(struct walk *walk, uint32_t rule)
{
	struct cursor *cursor = &walk->cursor;
	struct address_range stack = stack_bounds_range(cursor->sp, walk->ceiling);
	uintptr_t cfa;

	if (!stack_bounds_load(&stack, cursor->fp - rule_slot(rule) * MACHINE_WORD, &cfa) ||
	    cfa <= cursor->sp || !stack_bounds_load(&stack, cfa - MACHINE_WORD, &cursor->pc) ||
	    !stack_bounds_load(&stack, cursor->fp, &cursor->fp))
		return STEP_LOST;
	cursor->pc = patched_return_address(cursor->pc);
	cursor->sp = cfa;
	return STEP_CALLER;
}

/* Only a frame that a signal has interrupted can have its return address in the link register. */
static enum step apply_leaf(struct walk *walk, uint32_t rule)
{
	struct cursor *cursor = &walk->cursor;
	uintptr_t cfa = cursor->sp + rule_slot(rule) * MACHINE_WORD;

	if (cursor->pc != walk->interrupted_pc || !walk->interrupted_pc || cfa > walk->ceiling)
		return STEP_LOST;
	cursor->pc = machine_code_address(walk->link);
	cursor->sp = cfa;
	walk->interrupted_pc = 0;
	return STEP_CALLER;
}

static enum step apply_signal(struct walk *walk)
{
	struct cursor *cursor = &walk->cursor;
	struct address_range stack = stack_bounds_range(cursor->sp, walk->ceiling);
	uintptr_t saved = cursor->sp;

	if (!stack_bounds_load(&stack, saved + MACHINE_SIGNAL_PC, &cursor->pc) ||
	    !stack_bounds_load(&stack, saved + MACHINE_SIGNAL_RETURN, &walk->link) ||
	    !stack_bounds_load(&stack, saved + MACHINE_SIGNAL_SP, &cursor->sp) ||
	    !stack_bounds_load(&stack, saved + MACHINE_SIGNAL_FP, &cursor->fp))
		return STEP_LOST;
	cursor->pc = patched_origin(cursor->pc) + 1;
	walk->ceiling = stack_bounds_ceiling(cursor->sp);
	return STEP_INTERRUPTED;
}

static uintptr_t cursor_pc_of(const struct context *context)
{
	return context->registers[MACHINE_PC] + context->interrupted;
}

static enum step apply_general(struct walk *walk)
{
	struct context *context = &walk->context;
	struct cursor *cursor = &walk->cursor;

	if (!walk->has_context) {
		context_capture(context);
		walk->has_context = true;
	}
	for (bool caught_up = false; !caught_up;) {
		caught_up = context->registers[MACHINE_SP] == cursor->sp &&
			    cursor_pc_of(context) == cursor->pc;
		if (!context_step(context, &self_target))
			return STEP_LOST;
	}
	/* A register that could not be recovered is 0. */
	if (!cursor_pc_of(context))
		return STEP_LOST;
	cursor->pc = context->interrupted ? cursor_pc_of(context)
					  : patched_return_address(cursor_pc_of(context));
	cursor->sp = context->registers[MACHINE_SP];
	cursor->fp = context->registers[MACHINE_FP];
	walk->link = context->registers[MACHINE_RETURN];
	walk->ceiling = context->ceiling;
	return context->interrupted ? STEP_INTERRUPTED : STEP_CALLER;
}

static ALWAYS_INLINE uint32_t find_rule(uintptr_t pc, bool uses_cache, bool may_add)
{
	uint32_t rule = uses_cache ? rule_cache_find(pc) : 0;
	bool cacheable;

	if (rule)
		return rule;
	rule = rule_derive(&self_target, pc - 1, &cacheable);
	if (cacheable && uses_cache && may_add)
		rule_cache_add(pc, rule);
	return rule;
}

static __attribute__((noinline)) enum step step_slowly(struct walk *walk)
{
	uintptr_t pc = walk->cursor.pc;
	/* A signal can arrive at any address, and those would fill the cache in time. */
	uint32_t rule = find_rule(pc, walk->uses_cache, pc != walk->interrupted_pc);
	enum step result = STEP_LOST;

	switch (rule_kind(rule)) {
	case RULE_FROM_FP:
	case RULE_FROM_SP:
		return apply_plain(walk, rule);
	case RULE_REALIGNED:
		return apply_realigned(walk, rule);
	case RULE_LEAF:
		return apply_leaf(walk, rule);
	case RULE_SIGNAL:
		result = apply_signal(walk);
		break;
	case RULE_GENERAL:
		result = apply_general(walk);
		break;
	case RULE_OUTERMOST:
		return STEP_OUTERMOST;
	case RULE_NO_DATA:
		return STEP_NO_DATA;
	}
	if (result != STEP_LOST)
		walk->is_foreign = stack_bounds_is_foreign(walk->cursor.sp);
	if (result == STEP_INTERRUPTED)
		walk->interrupted_pc = walk->cursor.pc;
	return result;
}

static ALWAYS_INLINE enum step step(struct walk *walk, struct cursor *cursor, uintptr_t *ceiling)
{
	uint32_t rule;

	if (caa_likely(rule_cache_peek(cursor->pc, &rule))) {
		if (caa_likely(cursor_step(cursor, rule, *ceiling)))
			return STEP_CALLER;
		if (rule_kind(rule) == RULE_OUTERMOST && *ceiling)
			return STEP_OUTERMOST;
	}
	walk->cursor = *cursor;

	enum step result = step_slowly(walk);

	*cursor = walk->cursor;
	*ceiling = walk_inline_ceiling(walk);
	return result;
}

static ALWAYS_INLINE bool has_moved(enum step step)
{
	return step == STEP_CALLER || step == STEP_INTERRUPTED;
}

/* Other registers than the cursor's are unknown afterwards, so the context starts again. */
static bool step_by_frame_pointer(struct walk *walk)
{
	struct cursor *cursor = &walk->cursor;
	struct frame_position frame = { cursor->pc, cursor->sp, cursor->fp };

	if ((walk->is_foreign && !stack_bounds_may_ask_kernel()) ||
	    !frame_pointer_step(&self_target, &frame, cursor->pc == walk->interrupted_pc,
				&walk->checked_until))
		return false;
	*cursor = (struct cursor){ frame.pc, frame.sp, frame.fp };
	__builtin_memset(&walk->context, 0, sizeof walk->context);
	walk->context.registers[MACHINE_PC] = frame.pc;
	walk->context.registers[MACHINE_SP] = frame.sp;
	walk->context.registers[MACHINE_FP] = frame.fp;
	walk->has_context = true;
	walk->lacks_sp = MACHINE_HAS_LINK_REGISTER;
	walk->interrupted_pc = 0;
	return true;
}

/*
 * glibc lacks unwind data only at the start of a stack: in the dynamic linker's entry point, and
 * just before the function that a context from makecontext() returns to.
 */
static enum step step_without_data(struct walk *walk)
{
	if (self_is_in_glibc(walk->cursor.pc - 1))
		return STEP_OUTERMOST;
	return step_by_frame_pointer(walk) ? STEP_CALLER : STEP_LOST;
}

static enum step step_without_sp(struct walk *walk)
{
	switch (rule_kind(find_rule(walk->cursor.pc, walk->uses_cache, true))) {
	case RULE_OUTERMOST:
		return STEP_OUTERMOST;
	case RULE_NO_DATA:
		return step_without_data(walk);
	case RULE_SIGNAL:
		return STEP_LOST;
	default:
		return step_by_frame_pointer(walk) ? STEP_CALLER : STEP_LOST;
	}
}

/* Continues a walk that has reached a frame without unwind data. Returns the new depth. */
static __attribute__((noinline)) size_t walk_on(struct walk *walk, uintptr_t *frames, size_t depth,
						size_t capacity, enum step *result)
{
	for (*result = step_without_data(walk); has_moved(*result) && walk->cursor.pc;) {
		frames[depth++] = walk->cursor.pc - 1;
		if (depth == capacity)
			break;
		*result = walk->lacks_sp ? step_without_sp(walk) : step_slowly(walk);
		if (*result == STEP_NO_DATA)
			*result = step_without_data(walk);
	}
	return depth;
}

static ALWAYS_INLINE size_t walk_stack(struct origin origin, uintptr_t return_address,
				       uintptr_t *frames, size_t capacity, bool *is_truncated)
{
	struct cursor cursor = cursor_from_origin(origin);
	struct walk walk;

	walk_init(&walk, cursor.sp);

	uintptr_t ceiling = walk_inline_ceiling(&walk);
	size_t depth = 1;
	enum step result = STEP_CALLER;

	frames[0] = return_address - 1;
	*is_truncated = true;
	for (unsigned own = 0; cursor.pc != return_address; own++) {
		if (own == MAX_OWN_FRAMES || !has_moved(step(&walk, &cursor, &ceiling)))
			return 1;
	}
	while (depth < capacity) {
		result = step(&walk, &cursor, &ceiling);
		/* Some coroutines mark their first frame with a return address of 0. */
		if (!has_moved(result) || !cursor.pc)
			break;
		frames[depth++] = cursor.pc - 1;
	}
	if (caa_unlikely(result == STEP_NO_DATA)) {
		enum step last;

		depth = walk_on(&walk, frames, depth, capacity, &last);
		result = last;
	}
	*is_truncated = result == STEP_LOST;
	return depth;
}

__attribute__((noinline)) size_t unwind_stack(uintptr_t return_address, uintptr_t *frames,
					      size_t capacity)
{
	bool is_truncated;

	return walk_stack(OWN_ORIGIN(), patched_return_address(return_address), frames, capacity,
			  &is_truncated);
}

__attribute__((noinline)) size_t unwind_stack_checked(uintptr_t return_address, uintptr_t *frames,
						      size_t capacity, bool *is_truncated)
{
	return walk_stack(OWN_ORIGIN(), return_address, frames, capacity, is_truncated);
}

__attribute__((noinline)) uint32_t unwind_intern_stack(uintptr_t return_address, uintptr_t *frames,
						       size_t capacity, unwind_interner *interner,
						       uint32_t cache_key)
{
	struct origin origin = OWN_ORIGIN();

	return_address = patched_return_address(return_address);

	uint32_t id = stack_cache_find(origin, return_address, cache_key);

	if (id)
		return id;

	bool is_truncated;
	size_t depth = walk_stack(origin, return_address, frames, capacity, &is_truncated);

	id = interner(frames, depth, is_truncated);
	/* Where a walk ends early depends on more than the words that the cache compares. */
	if (!is_truncated)
		stack_cache_note_miss(origin, return_address, cache_key, depth, id);
	return id;
}

__attribute__((noinline)) enum unwind_reach unwind_find_frame(uintptr_t cfa,
							      uintptr_t return_address)
{
	struct cursor cursor = cursor_from_origin(OWN_ORIGIN());
	struct walk walk;

	walk_init(&walk, cursor.sp);

	uintptr_t ceiling = walk_inline_ceiling(&walk);
	enum unwind_reach if_found = UNWIND_CALLED;

	return_address = patched_return_address(return_address);
	for (unsigned count = 0; count < MAX_SEARCHED_FRAMES; count++) {
		struct cursor callee = cursor;

		switch (step(&walk, &cursor, &ceiling)) {
		case STEP_CALLER:
			/* This test comes first because the frame of a leaf may have size 0. */
			if (cfa == cursor.sp && cursor.pc == return_address)
				return if_found;
			/*
			 * @cfa is known to be on this stack only if it lies within a frame. A walk
			 * that is above @cfa proves nothing, because it may be on an alternate
			 * signal stack.
			 */
			if (cfa <= callee.sp || cfa > cursor.sp)
				break;
			/* For a realigned frame, gcc gives the end of the frame record. */
			if (cursor.pc == return_address && cfa == callee.fp + MACHINE_FRAME_RECORD)
				return if_found;
			return UNWIND_GONE;
		case STEP_INTERRUPTED:
			if_found = UNWIND_INTERRUPTED;
			break;
		case STEP_OUTERMOST:
			return UNWIND_GONE;
		case STEP_NO_DATA:
		case STEP_LOST:
			return UNWIND_INTERRUPTED;
		}
	}
	return UNWIND_INTERRUPTED;
}

__attribute__((noinline)) bool unwind_visit(unwind_visitor *visit, void *data)
{
	struct cursor cursor = cursor_from_origin(OWN_ORIGIN());
	struct walk walk;

	walk_init(&walk, cursor.sp);

	uintptr_t ceiling = walk_inline_ceiling(&walk);

	while (cursor.pc) {
		uintptr_t sp = cursor.sp;
		enum step result = step(&walk, &cursor, &ceiling);

		if (!has_moved(result))
			return result == STEP_OUTERMOST;
		if (result == STEP_CALLER && !visit(sp, cursor.sp, cursor.pc, data))
			break;
	}
	return false;
}

uint32_t unwind_find_rule(uintptr_t return_address)
{
	return find_rule(patched_return_address(return_address), rule_cache_is_usable(), true);
}

uintptr_t unwind_find_function(uintptr_t address)
{
	struct fde fde;
	bool cacheable;

	return fde_find(&self_target, address, &fde, &cacheable) ? fde.start : 0;
}
