#include "runtime/calls/call-filter.h"

#include <string.h>
#include <sys/mman.h>

#include "runtime/core/process.h"

struct filtered_module {
	uintptr_t end; /* It is written last, and is 0 if the entry is free. */
	uintptr_t start;
	uintptr_t bias;
	struct chosen_function *functions;
	size_t count;
};

static struct filtered_module modules[ARENA_MODULES];
static size_t modules_used;

/* One more than weft_runtime.attached_image was when the filter became ready. */
static uint32_t ready_for;

void call_filter_forget(uintptr_t start, uintptr_t end)
{
	for (struct filtered_module *module = modules; module < modules + modules_used; module++) {
		if (module->start >= end || module->end <= start)
			continue;
		CMM_STORE_SHARED(module->end, 0);
		if (!weft_runtime.sandboxed)
			munmap(module->functions, module->count * sizeof *module->functions);
	}
}

bool call_filter_add(const struct arena_module *module, const struct patch_plan *plan)
{
	size_t size = plan->chosen_count * sizeof(struct chosen_function);
	size_t index = 0;

	while (index < modules_used && modules[index].end)
		index++;
	if (!size || index == ARENA_MODULES)
		return !size;

	void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (copy == MAP_FAILED)
		return false;
	memcpy(copy, &plan->entries[plan->count], size);
	modules[index] = (struct filtered_module){ 0, module->start, module->bias, copy,
						   plan->chosen_count };
	cmm_smp_wmb(); /* Pairs with the barrier in call_filter_find(). */
	CMM_STORE_SHARED(modules[index].end, module->end);
	CMM_STORE_SHARED(modules_used, modules_used + (index == modules_used));
	return true;
}

void call_filter_set_ready(void)
{
	cmm_smp_wmb();
	CMM_STORE_SHARED(ready_for, weft_runtime.attached_image + 1);
}

bool call_filter_is_ready(void)
{
	return !settings_filter_calls(&weft_runtime.settings) ||
	       CMM_LOAD_SHARED(ready_for) == weft_runtime.attached_image + 1;
}

static enum call_choice find_in(const struct filtered_module *module, uint64_t address)
{
	for (size_t low = 0, high = module->count; low < high;) {
		size_t middle = low + (high - low) / 2;
		struct chosen_function function = module->functions[middle];

		if (function.address == address)
			return function.choice;
		if (function.address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return CALL_CHOICE_NONE;
}

enum call_choice call_filter_find(uintptr_t function)
{
	/* The modules may be left over from an earlier attach. */
	if (!settings_filter_calls(&weft_runtime.settings))
		return CALL_CHOICE_NONE;
	for (size_t i = 0; i < CMM_LOAD_SHARED(modules_used); i++) {
		uintptr_t end = CMM_LOAD_SHARED(modules[i].end);

		cmm_smp_rmb();
		if (function < end && function >= modules[i].start &&
		    end == CMM_LOAD_SHARED(modules[i].end))
			return find_in(&modules[i], function - modules[i].bias);
	}
	return CALL_CHOICE_NONE;
}
