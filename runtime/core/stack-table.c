#include "runtime/core/stack-table.h"

#include <string.h>

#include "runtime/core/append-table.h"
#include "runtime/core/module-table.h"
#include "unwind/patched.h"
#include "unwind/unwind.h"

#define FIRST_WORD ((STACK_ID_LOST + 1) * STACK_ID_WORDS)

struct key {
	const uintptr_t *frames;
	size_t depth;
	bool truncated;
};

void stack_table_begin_image(void)
{
	weft_runtime.arena->words_used = FIRST_WORD;
	unwind_watch_sandbox(&weft_runtime.sandboxed);
}

/* Skips the sampler's words, and the rest of an extent if that is too short. */
static uint64_t find_room(uint64_t first, size_t count)
{
	if (first < ARENA_ALL_WORDS)
		return first + count <= ARENA_WORDS ? first : ARENA_ALL_WORDS;
	if (arena_words_are_adjacent(first, count))
		return first;
	return first + EXTENT_WORDS - (first - ARENA_ALL_WORDS) % EXTENT_WORDS;
}

uint32_t stack_table_claim_words(size_t count)
{
	uint32_t *used = &weft_runtime.arena->words_used;

	count += -count % STACK_ID_WORDS;
	for (;;) {
		uint32_t seen = uatomic_read(used);
		uint64_t first = find_room(seen, count);

		if (first < FIRST_WORD || first % STACK_ID_WORDS ||
		    (first >= ARENA_ALL_WORDS &&
		     !extents_reach(TABLE_WORDS, first - ARENA_ALL_WORDS, sizeof(uint64_t))))
			return 0;
		if (uatomic_cmpxchg(used, seen, first + count) == seen)
			return first;
	}
}

static uint16_t *modules_of(struct arena_stack *stack, size_t depth)
{
	return (uint16_t *)&stack->frames[depth];
}

static __attribute__((noinline)) bool verify_modules(struct arena_stack *stack, size_t depth,
						     uint32_t unloads)
{
	for (size_t i = 0; i < depth; i++) {
		if (modules_of(stack, depth)[i] != module_table_find(stack->frames[i]))
			return false;
	}
	CMM_STORE_SHARED(stack->verified, unloads);
	return true;
}

static inline uint32_t *children(uint32_t id)
{
	struct arena_stack *stack = stack_table_at(id, 0);

	return stack ? stack->children : NULL;
}

/* Every hand-off looks up a stack of one frame, for which a call would cost more than the test. */
static inline bool has_frames(const struct arena_stack *stack, const struct key *key)
{
	if (key->depth == 1)
		return stack->frames[0] == key->frames[0];
	return memcmp(stack->frames, key->frames, key->depth * sizeof *key->frames) == 0;
}

static inline bool matches(uint32_t id, const void *pointer)
{
	const struct key *key = pointer;
	struct arena_stack *stack = stack_table_at(id, key->depth);

	if (!stack || stack->depth != key->depth || stack->truncated != key->truncated ||
	    !has_frames(stack, key))
		return false;

	uint32_t unloads = module_table_unloads();

	if (caa_likely(unloads % 2 == 0 && CMM_LOAD_SHARED(stack->verified) == unloads))
		return true;
	return verify_modules(stack, key->depth, unloads);
}

/* Neighbouring frames are mostly in one module, which is then looked up only once. */
static void find_modules(const struct key *key, uint16_t *modules)
{
	uint32_t id = MODULE_ID_NONE;

	for (size_t i = 0; i < key->depth; i++) {
		const struct arena_module *last = &weft_runtime.arena->modules[id ? id - 1 : 0];

		if (!id || key->frames[i] < last->start || key->frames[i] >= last->end)
			id = module_table_find(key->frames[i]);
		modules[i] = id;
	}
}

static __attribute__((noinline)) uint32_t add(const void *pointer)
{
	const struct key *key = pointer;
	uint32_t id = stack_table_claim_words(arena_stack_words(key->depth)) / STACK_ID_WORDS;
	struct arena_stack *stack = stack_table_at(id, key->depth);

	if (!stack)
		return 0;
	*stack = (struct arena_stack){ module_table_unloads(), key->depth, key->truncated, { 0 } };
	memcpy(stack->frames, key->frames, key->depth * sizeof *key->frames);
	find_modules(key, modules_of(stack, key->depth));
	return id;
}

uint32_t stack_table_find_or_add(const uintptr_t *frames, size_t depth, bool is_truncated)
{
	struct key key = { frames, depth < STACK_DEPTH_MAX ? depth : STACK_DEPTH_MAX,
			   is_truncated || depth > STACK_DEPTH_MAX };
	uint32_t id = append_table_find(
		(struct append_table){ weft_process.stack_roots, children, matches, add },
		append_table_hash_frames(frames, key.depth), &key);

	if (!id)
		process_count_loss(LOSS_STACK_TABLE);
	return id;
}

uint32_t stack_table_intern(const uintptr_t *frames, size_t depth)
{
	return stack_table_intern_truncated(frames, depth, false);
}

uint32_t stack_table_intern_truncated(const uintptr_t *frames, size_t depth, bool is_truncated)
{
	return stack_table_find_or_add(frames, depth, is_truncated) ?: STACK_ID_LOST;
}

uint32_t stack_table_site(uint64_t site)
{
	uintptr_t call = patched_return_address(site) - 1;

	if (site & SITE_IS_STACK)
		return (uint32_t)site;
	return site ? stack_table_intern(&call, 1) : STACK_ID_NONE;
}
