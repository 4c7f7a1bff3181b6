/* Writes a stack as one line of names, as flame graphs and summaries have it. */
#pragma once

#include "analysis/profile/stack.h"

/*
 * Returns "outer;...;inner", which is safe to print. A truncated stack starts with "[truncated]".
 */
char *folded_line(const Stack *stack);
