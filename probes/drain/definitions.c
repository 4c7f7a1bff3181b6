/* Emits definitions: the events that say which module, stack, thread or bypass an id stands for. */
#include <string.h>

#include "probes/drain/drain-state.h"

void definitions_begin_epoch(struct drain *drain, bool repeat)
{
	size_t words = BITMAP_WORDS(drain->highest_stack_defined + 1);

	memset(drain->modules_defined, 0, sizeof drain->modules_defined);
	drain->definition_bytes = 0;
	if (repeat && !drain->damaged) {
		bitmap_for_each(id, drain->stacks_defined, words * 64)
			definitions_emit_stack(drain, id);
		return;
	}
	memset(drain->stacks_defined, 0, words * sizeof(uint64_t));
	drain->highest_stack_defined = 0;
}

static bool read_module(struct drain *drain, uint32_t id, struct arena_module *module)
{
	const struct arena_module *shared = &drain->arena->modules[id - 1];

	if (!CMM_LOAD_SHARED(shared->end))
		return false;
	/* Pairs with the barrier in module-table.c's add(). */
	cmm_smp_rmb();
	*module = *shared;
	cmm_barrier();
	return module->build_id_size <= BUILD_ID_SIZE_MAX &&
	       module->path_size < sizeof drain->path &&
	       arena_reader_words(drain->reader, module->path, module->path_size / 8 + 1);
}

static const char *read_path(struct drain *drain, const struct arena_module *module)
{
	const uint64_t *words =
		arena_reader_words(drain->reader, module->path, module->path_size / 8 + 1);

	if (!words)
		return "";
	memcpy(drain->path, words, module->path_size);
	drain->path[module->path_size] = '\0';
	return drain->path;
}

const char *definitions_read_module(struct drain *drain, uint32_t id, struct arena_module *module)
{
	return id - 1 < ARENA_MODULES && read_module(drain, id, module) ? read_path(drain, module)
									: NULL;
}

void definitions_ensure_module(struct drain *drain, uint32_t id)
{
	struct arena_module module;

	if (id - 1 >= ARENA_ALL_MODULES || bitmap_test(drain->modules_defined, id) ||
	    !read_module(drain, id, &module))
		return;
	bitmap_set(drain->modules_defined, id);
	drain_emit(drain, module, drain->now, 0, id, &module, read_path(drain, &module));
}

void drain_visit_modules(struct drain *drain,
			 void (*visit)(const struct arena_module *module, const char *path,
				       void *data),
			 void *data)
{
	uint32_t used = CMM_LOAD_SHARED(drain->arena->modules_used);

	for (uint32_t id = 1; id <= used && id <= ARENA_MODULES; id++) {
		struct arena_module module;

		if (read_module(drain, id, &module))
			visit(&module, read_path(drain, &module), data);
	}
}

uint32_t definitions_find_module(struct drain *drain, uint64_t address)
{
	uint32_t used = CMM_LOAD_SHARED(drain->arena->modules_used);

	/* Search from the newest, which may have taken the place of one that was unloaded. */
	for (uint32_t id = used < ARENA_MODULES ? used : ARENA_MODULES; id > 0; id--) {
		struct arena_module module;

		if (read_module(drain, id, &module) && address >= module.start &&
		    address < module.end) {
			definitions_ensure_module(drain, id);
			return id;
		}
	}
	return MODULE_ID_NONE;
}

void drain_watch_generated_code(struct drain *drain,
				void (*on_address)(uint64_t address, void *data), void *data)
{
	drain->on_generated_code = on_address;
	drain->on_generated_code_data = data;
}

void drain_name_code(struct drain *drain, uint64_t start, uint64_t size, const char *name)
{
	drain->definition_bytes += strlen(name);
	drain->bytes_emitted += strlen(name);
	drain_emit(drain, jit_symbol, drain->now, 0, start, size, name);
}

uint32_t drain_epoch(const struct drain *drain)
{
	return drain->epoch;
}

void drain_forget_stacks(struct drain *drain)
{
	definitions_begin_epoch(drain, false);
}

void definitions_ensure_code(struct drain *drain, uint64_t address, uint32_t module)
{
	if (module != MODULE_ID_NONE)
		definitions_ensure_module(drain, module);
	else if (address && drain->on_generated_code)
		drain->on_generated_code(address, drain->on_generated_code_data);
}

void definitions_emit_stack(struct drain *drain, uint32_t id)
{
	size_t depth;
	const struct arena_stack *stack = arena_reader_stack(drain->reader, id, &depth);

	if (!stack)
		return;
	bitmap_set(drain->stacks_defined, id);
	if (id > drain->highest_stack_defined)
		drain->highest_stack_defined = id;

	drain->definition_bytes += arena_stack_words(depth) * 8;
	drain->bytes_emitted += arena_stack_words(depth) * 8;
	memcpy(drain->addresses, stack->frames, depth * sizeof *drain->addresses);
	memcpy(drain->modules, &stack->frames[depth], depth * sizeof *drain->modules);
	for (size_t i = 0; i < depth; i++)
		definitions_ensure_code(drain, drain->addresses[i], drain->modules[i]);
	drain_emit(drain, stack, drain->now, 0, id, stack->truncated, depth, drain->addresses,
		   drain->modules);
}

void definitions_ensure_thread(struct drain *drain, int index)
{
	struct drained_thread *thread = &drain->threads[index];
	char name[THREAD_NAME_SIZE] = "";

	memcpy(name, drain_slot_at(drain, index)->name, sizeof name - 1);
	if (thread->defined_epoch == drain->epoch && memcmp(name, thread->name, sizeof name) == 0)
		return;
	thread->defined_epoch = drain->epoch;
	memcpy(thread->name, name, sizeof name);
	drain_emit(drain, thread, drain->now, thread->tid, thread->name);
}

enum bypass_state {
	NOT_EMITTED,
	EMITTED,
	EMITTED_AS_CLEARED
};

void definitions_emit_bypasses(struct drain *drain, bool repeat)
{
	uint32_t used = CMM_LOAD_SHARED(drain->arena->bypasses_used);

	for (uint32_t i = 0; i < used && i < ARENA_BYPASSES; i++) {
		const struct arena_bypass *shared = &drain->arena->bypasses[i];
		enum bypass_state state =
			CMM_LOAD_SHARED(shared->cleared) ? EMITTED_AS_CLEARED : EMITTED;

		if (!CMM_LOAD_SHARED(shared->cause) || (!repeat && drain->bypasses[i] == state))
			continue;
		/* Pairs with the barrier in bypass-table.c's publish(). */
		cmm_smp_rmb();

		struct arena_bypass bypass = *shared;

		cmm_barrier();
		bypass.function[sizeof bypass.function - 1] = '\0';
		drain->bypasses[i] = state;
		definitions_ensure_module(drain, bypass.module);
		drain_emit(drain, bypass, drain->now, 0, i + 1, &bypass);
	}
}
