/* Finds the functions of one module that --include and --exclude name. */
#pragma once

#include "analysis/symbols/binary.h"
#include "planner/patterns.h"

/* Returns an array of struct chosen_function, sorted by address. */
GArray *chosen_list(Binary *binary, Patterns *patterns);
