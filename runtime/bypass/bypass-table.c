#include "runtime/bypass/bypass-table.h"

#include <string.h>

#include "runtime/core/module-table.h"

/* A finding has the same index here as in the arena. */
static struct finding {
	uint64_t file; /* A hash of the module's name and build id. */
	const void *dynamic_section;
	const char *function;
	uint8_t cause;
	uint8_t group;
	bool cleared;
} findings[ARENA_BYPASSES];

static uint32_t findings_used;

static uint32_t count_findings(void)
{
	uint32_t used = uatomic_read(&findings_used);

	return used < ARENA_BYPASSES ? used : ARENA_BYPASSES;
}

/* Returns 0 if no object has its dynamic section there. */
static uint64_t identify_file(const void *dynamic_section)
{
	struct dl_find_object object;

	if (!dynamic_section || find_object(dynamic_section, &object) != 0 ||
	    object.dlfo_link_map->l_ld != dynamic_section)
		return 0;
	return module_table_hash_file(&object) | 1;
}

static void publish(uint32_t index)
{
	const struct finding *finding = &findings[index];
	struct arena *arena = weft_runtime.arena;
	struct arena_bypass *entry = &arena->bypasses[index];

	if (CMM_LOAD_SHARED(entry->cause))
		return;
	entry->group = finding->group;
	entry->cleared = finding->cleared;
	if (finding->file)
		entry->module = module_table_find((uintptr_t)finding->dynamic_section);
	memcpy(entry->function, finding->function,
	       strnlen(finding->function, sizeof entry->function - 1));
	/* Pairs with the barrier in definitions_emit_bypasses(). */
	cmm_smp_wmb();
	CMM_STORE_SHARED(entry->cause, finding->cause);
	CMM_STORE_SHARED(arena->bypasses_used, count_findings());
}

void bypass_table_add(const struct link_map *map, enum bypass_cause cause, enum bypass_group group,
		      const char *function, bool cleared)
{
	const void *dynamic_section = map ? map->l_ld : NULL;
	uint64_t file = identify_file(dynamic_section);
	uint32_t count = count_findings();
	uint32_t index = 0;

	while (index < count && (findings[index].file != file || findings[index].cause != cause ||
				 findings[index].group != group))
		index++;
	if (index == count)
		index = uatomic_add_return(&findings_used, 1) - 1;
	if (index >= ARENA_BYPASSES) {
		process_count_loss(LOSS_MODULE_TABLE);
		return;
	}
	findings[index] =
		(struct finding){ file, dynamic_section, function, cause, group, cleared };
	/* A child that has not noticed its fork yet must not touch its parent's arena. */
	if (CMM_LOAD_SHARED(weft_process.image))
		publish(index);
}

void bypass_table_clear(enum bypass_cause cause, enum bypass_group group)
{
	for (uint32_t i = 0; i < count_findings(); i++) {
		if (findings[i].cause != cause || findings[i].group != group)
			continue;
		findings[i].cleared = true;
		if (CMM_LOAD_SHARED(weft_process.image))
			CMM_STORE_SHARED(weft_runtime.arena->bypasses[i].cleared, true);
	}
}

void bypass_table_forget(void)
{
	findings_used = 0;
}

void bypass_table_begin_image(void)
{
	for (uint32_t i = 0; i < count_findings(); i++) {
		if (findings[i].cause &&
		    identify_file(findings[i].dynamic_section) == findings[i].file)
			publish(i);
	}
}
