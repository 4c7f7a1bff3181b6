#include "sampler/process-stacks.h"

#include <limits.h>
#include <sys/param.h>

#include "sampler/walker.h"

/* Generated code is in no module, so each listing that it causes makes the next one wait longer. */
#define LISTING_INTERVAL_MIN_NS NS_PER_MS
#define LISTING_INTERVAL_MAX_NS (2 * NS_PER_S)

void process_stacks_init(struct process_stacks *stacks)
{
	*stacks = (struct process_stacks){ .memory = -1 };
}

void process_stacks_deinit(struct process_stacks *stacks)
{
	descriptor_close(&stacks->memory);
	module_list_deinit(&stacks->modules);
	g_clear_pointer(&stacks->unwind_data, g_hash_table_unref);
	g_clear_pointer(&stacks->ids, g_hash_table_unref);
}

static void list_modules(struct process_stacks *stacks, int tasks, pid_t tid)
{
	g_autoptr(GArray) mappings = mappings_read(tasks, tid);

	module_list_deinit(&stacks->modules);
	module_list_init(&stacks->modules, stacks->memory, mappings);
	g_clear_pointer(&stacks->unwind_data, g_hash_table_unref);
	stacks->unwind_data = remote_target_new_cache();
}

/* Returns false if a module of the stack has been replaced, or is not in the list. */
static bool check_modules(const struct process_stacks *stacks, const struct walked_stack *stack,
			  bool *has_unknown_code)
{
	int previous = -1;

	*has_unknown_code = false;
	for (size_t i = 0; i < stack->depth; i++) {
		int index = module_list_find(&stacks->modules, stack->frames[i]);

		*has_unknown_code |= index < 0;
		if (index >= 0 && index != previous &&
		    !module_list_is_still_loaded(&stacks->modules, index, stacks->memory))
			return false;
		previous = index;
	}
	return true;
}

static bool may_list_again(struct process_stacks *stacks)
{
	uint64_t now = clock_monotonic_ns();

	if (now < stacks->next_listing_ns)
		return false;
	stacks->listing_interval_ns = CLAMP(2 * stacks->listing_interval_ns,
					    LISTING_INTERVAL_MIN_NS, LISTING_INTERVAL_MAX_NS);
	stacks->next_listing_ns = now + stacks->listing_interval_ns;
	return true;
}

enum stack_result process_stacks_walk(struct process_stacks *stacks, const struct arena_link *link,
				      pid_t pid, int tasks, pid_t tid,
				      const struct walk_start *start, struct walked_stack *stack)
{
	if (stacks->memory < 0 && (stacks->memory = arena_link_open_memory(link, tasks, tid)) < 0)
		return errno == EPERM || errno == EACCES ? STACK_FORBIDDEN : STACK_FAILED;

	/* Nothing can be read after an exec. The position may then be another program's secret. */
	if (pread(stacks->memory, &(char){ 0 }, 1, (off_t)start->position.sp) == 0)
		return STACK_FAILED;
	for (bool is_fresh = !stacks->modules.code;; is_fresh = true) {
		bool has_unknown_code;

		if (is_fresh)
			list_modules(stacks, tasks, tid);
		if (!walker_walk(pid, stacks->memory, &stacks->modules, stacks->unwind_data, start,
				 stack))
			return STACK_FAILED;

		bool are_loaded = check_modules(stacks, stack, &has_unknown_code);
		/* A search for a frame pointer gives up at a return address that it does not know.
		 */
		bool is_doubtful = has_unknown_code || stack->is_truncated;

		if (is_fresh || (are_loaded && !(is_doubtful && may_list_again(stacks))))
			return are_loaded ? STACK_FOUND : STACK_FAILED;
	}
}

/* Returns the index of the first word, or 0 if there is no room. */
static uint32_t append_words(struct arena_link *link, const void *data, size_t size)
{
	uint32_t first = ARENA_WORDS + link->status.words_used;
	size_t count = roundup((size + 7) / 8, STACK_ID_WORDS);

	if (first + count >= ARENA_ALL_WORDS ||
	    !arena_link_write(link, offsetof(struct arena, words) + first * sizeof(uint64_t), data,
			      size))
		return 0;
	link->status.words_used += count;
	return first;
}

static size_t module_offset(uint32_t id)
{
	return offsetof(struct arena, modules) + (id - 1) * sizeof(struct arena_module);
}

/* Looks among @count of the arena's modules from the id @first on. */
static uint32_t find_in_arena(const struct arena_link *link, const struct arena_module *wanted,
			      uint32_t first, uint32_t count)
{
	for (uint32_t id = first + count; id-- > first;) {
		struct arena_module found;

		if (arena_link_read(link, module_offset(id), &found, sizeof found) && found.end &&
		    found.start == wanted->start && found.bias == wanted->bias &&
		    memcmp(found.build_id, wanted->build_id, sizeof found.build_id) == 0)
			return id;
	}
	return MODULE_ID_NONE;
}

/* The process's own entry is better, because it has the path by which the module was loaded. */
static uint32_t add_module(struct arena_link *link, const struct code_module *code,
			   const struct listed_module *listed)
{
	struct arena_module module = {
		.start = code->start,
		.end = code->end,
		.bias = listed->bias,
		.path_size = MIN(strlen(listed->path), PATH_MAX - 1),
		.build_id_size = listed->build_id_size,
	};
	uint32_t own = 0, id;

	memcpy(module.build_id, listed->build_id, sizeof module.build_id);
	arena_link_read(link, offsetof(struct arena, modules_used), &own, sizeof own);
	if ((id = find_in_arena(link, &module, 1, MIN(own, ARENA_MODULES))) ||
	    (id = find_in_arena(link, &module, ARENA_MODULES + 1, link->status.modules_used)))
		return id;
	if (link->status.modules_used >= SAMPLER_MODULES ||
	    !(module.path = append_words(link, listed->path, module.path_size)))
		return MODULE_ID_NONE;
	id = ARENA_MODULES + ++link->status.modules_used;
	arena_link_write(link, module_offset(id), &module, sizeof module);
	return id;
}

static uint32_t find_module_id(struct process_stacks *stacks, struct arena_link *link, int index)
{
	if (index < 0)
		return MODULE_ID_NONE;

	struct listed_module *listed =
		&g_array_index(stacks->modules.details, struct listed_module, index);

	if (!listed->id)
		listed->id = add_module(
			link, &g_array_index(stacks->modules.code, struct code_module, index),
			listed);
	return listed->id;
}

uint32_t process_stacks_data_module(struct process_stacks *stacks, struct arena_link *link,
				    uint64_t address)
{
	for (unsigned i = 0; i < stacks->modules.code->len; i++) {
		const struct code_module *module =
			&g_array_index(stacks->modules.code, struct code_module, i);

		if (address >= module->start && address < module->end)
			return find_module_id(stacks, link, (int)i);
	}
	return MODULE_ID_NONE;
}

uint32_t process_stacks_intern(struct process_stacks *stacks, struct arena_link *link,
			       const struct walked_stack *stack)
{
	if (!stack->depth)
		return STACK_ID_NONE;

	size_t size = arena_stack_words(stack->depth) * sizeof(uint64_t);
	struct arena_stack *packed = g_malloc0(size);
	g_autoptr(GBytes) key = g_bytes_new_take(packed, size);
	uint16_t *module_ids = (uint16_t *)&packed->frames[stack->depth];

	packed->depth = stack->depth;
	packed->truncated = stack->is_truncated != 0;
	for (size_t i = 0; i < stack->depth; i++) {
		packed->frames[i] = stack->frames[i];
		module_ids[i] = find_module_id(
			stacks, link, module_list_find(&stacks->modules, stack->frames[i]));
	}
	if (!stacks->ids)
		stacks->ids = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
						    (GDestroyNotify)g_bytes_unref, NULL);

	uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(stacks->ids, key));

	if (!id && (id = append_words(link, packed, size) / STACK_ID_WORDS))
		g_hash_table_insert(stacks->ids, g_steal_pointer(&key), GUINT_TO_POINTER(id));
	return id ? id : STACK_ID_LOST;
}

const struct code_module *process_stacks_module(const struct process_stacks *stacks,
						uint64_t address)
{
	return code_module_find((const void *)stacks->modules.code->data, stacks->modules.code->len,
				address);
}
