/* Reads a whole function, and those that it jumps to, for what would make a patch go wrong. */
#pragma once

#include "planner/module-code.h"
#include "planner/request.h"

/* Returns PATCH_APPLIED if nothing stands in the way. */
enum patch_outcome function_body_check(const ModuleCode *code, const Request *request);
