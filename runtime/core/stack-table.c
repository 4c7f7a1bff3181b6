#include "runtime/core/stack-table.h"

#include "runtime/core/module-table.h"
#include "unwind/patched.h"
#include "unwind/unwind.h"

#define PROBES_MAX 64
/* The first probes stay in a part of the index that is small enough for the CPU's cache. */
#define NEAR_PROBES 2
#define NEAR_SIZE 8192
#define FIRST_WORD (STACK_ID_LOST + 1)

void stack_table_begin_image(void)
{
	weft_runtime.arena->words_used = FIRST_WORD;
	unwind_watch_sandbox(&weft_runtime.sandboxed);
}

uint32_t stack_table_claim_words(size_t count)
{
	uint32_t *used = &weft_runtime.arena->words_used;

	/* Checking first keeps the counter from wrapping around once the words have run out. */
	if (uatomic_read(used) + count > ARENA_WORDS)
		return 0;

	uint32_t first = uatomic_add_return(used, count) - count;

	return first >= FIRST_WORD && first + count <= ARENA_WORDS ? first : 0;
}

static uint32_t hash_frames(const uintptr_t *frames, size_t depth)
{
	uint64_t hash = depth;

	/* The multiplications do not depend on each other, so the CPU can overlap them. */
	for (size_t i = 0; i < depth; i++)
		hash = (hash << 7 | hash >> 57) + frames[i] * HASH_MULTIPLIER;
	return (hash ^ hash >> 32) * HASH_MULTIPLIER >> 32;
}

static struct arena_stack *stack_at(uint32_t id)
{
	return (struct arena_stack *)&weft_runtime.arena->words[id];
}

static uint16_t *modules_of(struct arena_stack *stack, size_t depth)
{
	return (uint16_t *)&stack->frames[depth];
}

static bool verify_modules(struct arena_stack *stack, size_t depth, uint32_t unloads)
{
	for (size_t i = 0; i < depth; i++) {
		if (modules_of(stack, depth)[i] != module_table_find(stack->frames[i]))
			return false;
	}
	CMM_STORE_SHARED(stack->verified, unloads);
	return true;
}

static bool matches(uint32_t id, const uintptr_t *frames, size_t depth, bool truncated)
{
	struct arena_stack *stack = stack_at(id);

	if (id + arena_stack_words(depth) > ARENA_WORDS || stack->depth != depth ||
	    stack->truncated != truncated)
		return false;
	for (size_t i = 0; i < depth; i++) {
		if (stack->frames[i] != frames[i])
			return false;
	}

	uint32_t unloads = module_table_unloads();

	if (caa_likely(unloads % 2 == 0 && CMM_LOAD_SHARED(stack->verified) == unloads))
		return true;
	return verify_modules(stack, depth, unloads);
}

static uint32_t append(const uintptr_t *frames, size_t depth, bool truncated)
{
	uint32_t id = stack_table_claim_words(arena_stack_words(depth));

	if (!id)
		return 0;

	struct arena_stack *stack = stack_at(id);

	stack->verified = module_table_unloads();
	stack->depth = depth;
	stack->truncated = truncated;
	for (size_t i = 0; i < depth; i++) {
		stack->frames[i] = frames[i];
		modules_of(stack, depth)[i] = module_table_find(frames[i]);
	}
	return id;
}

/* A slot of the index holds an id, and above it the high bits of the stack's hash. */
static uint32_t *index_slot(uint32_t hash, uint32_t probe)
{
	if (probe < NEAR_PROBES)
		return &weft_process.stack_index[(hash + probe) % NEAR_SIZE];
	return &weft_process
			.stack_index[NEAR_SIZE + (hash + probe) % (STACK_INDEX_SIZE - NEAR_SIZE)];
}

/* Returns 0 if the table is full. */
static uint32_t find_or_add(const uintptr_t *frames, size_t depth, bool is_truncated)
{
	bool truncated = is_truncated || depth > STACK_DEPTH_MAX;
	uint32_t added = 0;

	if (depth > STACK_DEPTH_MAX)
		depth = STACK_DEPTH_MAX;

	uint32_t hash = hash_frames(frames, depth);
	uint32_t tag = hash - hash % ARENA_WORDS;

	for (uint32_t probe = 0; probe < PROBES_MAX; probe++) {
		uint32_t *slot = index_slot(hash, probe);
		uint32_t entry = CMM_LOAD_SHARED(*slot);

		if (!entry) {
			added = added ? added : append(frames, depth, truncated);
			if (!added)
				break;
			/* Publishes the stack. Pairs with the barrier below. */
			entry = uatomic_cmpxchg(slot, 0, tag + added);
			if (!entry)
				return added;
		}
		cmm_smp_read_barrier_depends();
		if (entry - tag < ARENA_WORDS && matches(entry - tag, frames, depth, truncated))
			return entry - tag;
	}
	process_count_loss(LOSS_STACK_TABLE);
	return 0;
}

uint32_t stack_table_intern(const uintptr_t *frames, size_t depth)
{
	return stack_table_intern_truncated(frames, depth, false);
}

uint32_t stack_table_intern_truncated(const uintptr_t *frames, size_t depth, bool is_truncated)
{
	return find_or_add(frames, depth, is_truncated) ?: STACK_ID_LOST;
}

uint32_t stack_table_capture(struct arena_thread *slot, uintptr_t caller)
{
	return unwind_intern_stack(caller, slot->frames, CAA_ARRAY_SIZE(slot->frames), find_or_add,
				   weft_process.image)
		       ?: STACK_ID_LOST;
}

uint32_t stack_table_site(uint64_t site)
{
	uintptr_t call = patched_return_address(site) - 1;

	if (site & SITE_IS_STACK)
		return (uint32_t)site;
	return site ? stack_table_intern(&call, 1) : STACK_ID_NONE;
}
