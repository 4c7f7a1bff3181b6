/* A quick look at the executable's symbols, which spares most processes the wait for a patch plan.
 */
#pragma once

#include <stdbool.h>

/* Returns false if the executable has no symbol by which an allocator in it could be patched. */
bool executable_may_have_allocator(void);
