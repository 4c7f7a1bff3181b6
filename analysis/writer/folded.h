/* A stack as one line of names, which flame graphs and summaries are made of. */
#pragma once

#include "analysis/profile/stack.h"

/* "outer;...;inner", safe to print, with "[truncated]" first if the stack is. */
char *folded_line(const Stack *stack);
