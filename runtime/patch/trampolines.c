#include "runtime/patch/trampolines.h"

#include <string.h>
#include <sys/param.h>

#include "runtime/patch/code-memory.h"
#include "runtime/patch/stubs.h"

#define AREAS_MAX 1024

/* Each of the three instructions in patch.start has this size. */
#define START_STEP 6

static struct trampoline_area areas[AREAS_MAX];
static size_t areas_used;

static bool is_loaded(const struct trampoline_area *area)
{
	struct dl_find_object object;

	return area->patches && find_object((void *)area->patches->site, &object) == 0 &&
	       object.dlfo_link_map == area->module && object.dlfo_link_map->l_addr == area->bias;
}

static size_t search_area(const struct trampoline_area *area, uint64_t function)
{
	size_t low = 0;

	for (size_t high = area->count - 1; low < high;) {
		size_t middle = (low + high) / 2;

		if (area->patches[middle].entry.function < function)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The displacements in the trampoline's copy of the code have been adjusted, so leave that out. */
static bool is_for(const struct patch *patch, const struct patch_entry *entry)
{
	size_t first = offsetof(struct patch_entry, displacements);

	return memcmp((const char *)&patch->entry + first, (const char *)entry + first,
		      sizeof *entry - first) == 0;
}

const struct patch *trampolines_find(const struct dl_find_object *object,
				     const struct patch_entry *entry, struct jump **jump)
{
	for (struct trampoline_area *area = areas; area < areas + areas_used; area++) {
		if (!area->patches || area->module != object->dlfo_link_map ||
		    area->bias != object->dlfo_link_map->l_addr)
			continue;

		size_t index = search_area(area, entry->function);

		if (is_for(&area->patches[index], entry)) {
			area->is_unloading = false;
			*jump = &area->jumps[index];
			return &area->patches[index];
		}
	}
	return NULL;
}

/* Writes instruction number @step of patch.start, which has a word of the patch as its operand. */
static void put_start(struct patch *patch, size_t step, uint8_t operation, const uint64_t *operand)
{
	uint8_t *at = patch->start + step * START_STEP;
	int32_t displacement = (const uint8_t *)operand - (at + START_STEP);

	at[0] = 0xff;
	at[1] = operation;
	memcpy(at + 2, &displacement, sizeof displacement);
}

static void fill(struct patch *patch, const struct patch_entry *entry, uintptr_t bias)
{
	const uint8_t push = 0x35, jump = 0x25;

	patch->entry = *entry;
	patch->site = bias + entry->function + entry->site_offset;
	patch->resume = patch->site + entry->moved_size;
	patch->hook_return = bias + entry->function + 1;
	patch->self = (uintptr_t)patch;
	patch->stub =
		(uintptr_t)(entry->kind == PATCH_WRAPPED ? patch_wrapped_stub : patch_traced_stub);
	put_start(patch, 0, push, &patch->hook_return);
	put_start(patch, 1, push, &patch->self);
	put_start(patch, 2, jump, &patch->stub);

	/* The planner has made sure that every target is in the module, and so within reach. */
	for (size_t at = 0; at + sizeof(uint32_t) <= PATCH_CODE_SIZE; at++) {
		uint32_t displacement;

		if (!(entry->displacements >> at & 1))
			continue;
		memcpy(&displacement, entry->code + at, sizeof displacement);
		displacement += patch->site - (uintptr_t)patch->entry.code;
		memcpy(patch->entry.code + at, &displacement, sizeof displacement);
	}
}

static struct trampoline_area *find_unused_area(void)
{
	for (size_t i = 0; i < AREAS_MAX; i++) {
		if (!areas[i].patches) {
			CMM_STORE_SHARED(areas_used, MAX(areas_used, i + 1));
			return &areas[i];
		}
	}
	return NULL;
}

enum patch_outcome trampolines_add(const struct dl_find_object *object,
				   const struct patch_plan *plan)
{
	uintptr_t bias = object->dlfo_link_map->l_addr;
	struct jump *jump;
	size_t count = 0;

	for (size_t i = 0; i < plan->count; i++)
		count += !trampolines_find(object, &plan->entries[i], &jump);
	if (!count)
		return PATCH_APPLIED;

	size_t code_size = roundup(count * sizeof(struct patch), CODE_PAGE_SIZE);
	size_t size = code_size + roundup(count * sizeof *jump, CODE_PAGE_SIZE);
	struct trampoline_area *area = find_unused_area();
	struct patch *patches =
		area ? code_memory_map_near(bias + plan->start, bias + plan->end, size) : NULL;

	if (!patches)
		return PATCH_NO_ROOM;
	for (size_t i = 0, filled = 0; i < plan->count; i++) {
		if (!trampolines_find(object, &plan->entries[i], &jump))
			fill(&patches[filled++], &plan->entries[i], bias);
	}
	if (!code_memory_seal(patches, code_size)) {
		code_memory_unmap(patches, size);
		return PATCH_FORBIDDEN;
	}
	*area = (struct trampoline_area){ .jumps = (void *)((char *)patches + code_size),
					  .count = count,
					  .size = size,
					  .module = object->dlfo_link_map,
					  .bias = bias };
	cmm_smp_wmb(); /* Pairs with the barrier in trampolines_find_origin(). */
	CMM_STORE_SHARED(area->patches, patches);
	return PATCH_APPLIED;
}

void trampolines_note_unloading(const struct link_map *module)
{
	for (size_t i = 0; i < areas_used; i++)
		areas[i].is_unloading |= areas[i].module == module;
}

void trampolines_drop_unloaded(void)
{
	for (struct trampoline_area *area = areas; area < areas + areas_used; area++) {
		struct patch *patches = area->patches;

		if (patches && !is_loaded(area)) {
			CMM_STORE_SHARED(area->patches, NULL);
			code_memory_unmap(patches, area->size);
		}
	}
}

void trampolines_visit(void (*visit)(const struct trampoline_area *area))
{
	for (size_t i = 0; i < areas_used; i++) {
		if (!areas[i].is_unloading && is_loaded(&areas[i]))
			visit(&areas[i]);
	}
}

/*
 * Until its second push, a trampoline has a return address on top of the stack, as any function has
 * at its first instruction. One of weft's stands in for it, because that time is weft's.
 */
static uintptr_t origin_in(const struct patch *patch, uintptr_t address)
{
	if (address >= (uintptr_t)patch->entry.code)
		return MIN(patch->site + (address - (uintptr_t)patch->entry.code), patch->resume);
	return address - (uintptr_t)patch < 2 * START_STEP ? (uintptr_t)patch_exit_stub
							   : patch->stub;
}

uintptr_t trampolines_find_origin(uintptr_t address)
{
	for (size_t i = 0; i < CMM_LOAD_SHARED(areas_used); i++) {
		const struct patch *patches = CMM_LOAD_SHARED(areas[i].patches);
		size_t index = (address - (uintptr_t)patches) / sizeof *patches;

		cmm_smp_rmb();
		if (patches && index < areas[i].count)
			return origin_in(&patches[index], address);
	}
	return hop_is_entry(address) ? (uintptr_t)patch_exit_stub : address;
}
