/* Moves a function's first instructions into the code of a trampoline. */
#pragma once

#include "planner/request.h"
#include "planner/targets.h"

/* Fills @entry and returns PATCH_APPLIED, or returns why the instructions cannot move. */
enum patch_outcome move_first_instructions(const ModuleCode *code, const Targets *targets,
					   const Request *request, struct patch_entry *entry);
