#include "planner/function-body.h"

#include "analysis/for-each.h"

typedef struct {
	bool is_instrumented;
	bool needs_caller; /* It would act differently with another return address. */
	bool pops_arguments;
	bool loops_to_start;
	GArray *exits; /* Where it jumps to, outside itself. */
} Body;

/* These choose a search path or the next definition of a symbol by their return address. */
static const char *const ask_for_caller[] = { "dlopen", "dlmopen",         "dlsym",
					      "dlvsym", "dl_iterate_phdr", NULL };

/* gcc makes a memory barrier by adding nothing to the top of the stack, with a lock prefix. */
static bool touches(const Decoded *decoded, const ReturnSlot *slot)
{
	for (size_t i = 0; slot->base && i < decoded->info.operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    operand->mem.type == ZYDIS_MEMOP_TYPE_MEM && operand->mem.base == slot->base &&
		    !operand->mem.index && operand->mem.disp.value == slot->offset)
			return !(decoded->info.attributes & ZYDIS_ATTRIB_HAS_LOCK);
	}
	return false;
}

static void note_branch(Body *body, const ModuleCode *code, const Decoded *decoded, uint64_t start,
			uint64_t end)
{
	uint64_t target = decoded_branch_target(&decoded->info, decoded->address), unused;
	bool is_inside = target >= start && target < end;
	const char *import = is_inside ? NULL
				       : imports_branch_at(binary_imports(code->binary),
							   decoded->address, &unused);

	if (decoded->info.meta.category == ZYDIS_CATEGORY_CALL)
		body->is_instrumented |= g_strcmp0(import, "__cyg_profile_func_enter") == 0;
	else if (import)
		body->needs_caller |= g_strv_contains(ask_for_caller, import);
	else if (target && !is_inside)
		g_array_append_val(body->exits, target);
	else
		body->loops_to_start |= target == start;
}

static Body *read_body(const ModuleCode *code, uint64_t start, uint64_t end)
{
	Body *body = g_new0(Body, 1);
	ReturnSlot slot = { 0 };
	Decoded decoded;

	body->exits = g_array_new(false, false, sizeof(uint64_t));
	for (uint64_t at = start; at < end && module_code_decode(code, at, &decoded);
	     at += decoded.info.length) {
		if (at >= slot.end)
			module_code_return_slot(code, at, &slot);
		body->needs_caller |= touches(&decoded, &slot);
		if (decoded.info.meta.category == ZYDIS_CATEGORY_RET)
			body->pops_arguments |= decoded.info.raw.imm[0].value.u != 0;
		else if (decoded.info.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE)
			note_branch(body, code, &decoded, start, end);
	}
	return body;
}

/* Returns NULL if no function is known at @address. */
static const Body *body_at(const ModuleCode *code, uint64_t address)
{
	static GHashTable *bodies;
	uint64_t start, end;

	if (!bodies)
		bodies = g_hash_table_new(NULL, NULL);
	if (!module_code_function_at(code, address, &start, &end))
		return NULL;
	if (!g_hash_table_contains(bodies, (void *)start))
		g_hash_table_insert(bodies, (void *)start, read_body(code, start, end));
	return g_hash_table_lookup(bodies, (void *)start);
}

/* A function that is reached by a jump has the return address of the one that jumped. */
static bool leads_to_need_of_caller(const ModuleCode *code, const Body *first)
{
	g_autoptr(GPtrArray) reached = g_ptr_array_new();
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

	g_ptr_array_add(reached, (void *)first);
	for_each_item(const Body *, body, reached) {
		if (body->needs_caller)
			return true;
		for_each_element(const uint64_t *, target, body->exits) {
			const Body *next = body_at(code, *target);

			if (next && g_hash_table_add(seen, (void *)next))
				g_ptr_array_add(reached, (void *)next);
		}
	}
	return false;
}

enum patch_outcome function_body_check(const ModuleCode *code, const Request *request)
{
	const Body *body = body_at(code, request->symbol->start);
	ReturnSlot slot;

	if (!body || !module_code_return_slot(code, request->symbol->start, &slot))
		return PATCH_NO_UNWIND_DATA;
	if (slot.base != ZYDIS_REGISTER_RSP || slot.offset != 0 || body->pops_arguments)
		return PATCH_NOT_CALLED;
	if (request->kind == PATCH_TRACED && body->is_instrumented)
		return PATCH_INSTRUMENTED;
	if (body->loops_to_start)
		return PATCH_JUMPED_INTO;
	/* An allocator that notes its caller sees a wrapper there when it is preloaded, too. */
	return request->kind == PATCH_TRACED && leads_to_need_of_caller(code, body)
		       ? PATCH_NEEDS_CALLER
		       : PATCH_APPLIED;
}
