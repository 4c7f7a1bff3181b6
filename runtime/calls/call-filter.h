/*
 * Knows which functions --include and --exclude name. The planner matches the patterns outside the
 * process, and lists the addresses in each module's plan. The hooks look a function up only when
 * they meet a new call, so the filter costs nothing on the fast path.
 *
 * One thread at a time changes the filter, before the module's code runs. Readers take no lock.
 */
#pragma once

#include <stdbool.h>

#include "weft/patch.h"

/* Forgets the modules between these addresses. No hook may be looking their functions up. */
void call_filter_forget(uintptr_t start, uintptr_t end);

/* Keeps a copy of the plan's chosen functions. Returns false if there is no room. */
bool call_filter_add(const struct arena_module *module, const struct patch_plan *plan);

/* Call it once the modules that are loaded at the start have been added. */
void call_filter_set_ready(void);

/* Just after an attach, no call can be recorded, because the filter is still being fetched. */
bool call_filter_is_ready(void);

enum call_choice call_filter_find(uintptr_t function);
