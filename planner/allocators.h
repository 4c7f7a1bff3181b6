/*
 * Chooses the functions that are to be wrapped as allocators: those of an executable's own
 * allocator, if it hides calls from weft's ordinary wrappers, and those that the user has named.
 */
#pragma once

#include "analysis/symbols/binary.h"
#include "planner/patterns.h"
#include "planner/request.h"

/*
 * Appends to @requests. Where calls would still go unseen, it adds a note that says why, as
 * session/planner.h describes.
 */
void allocators_request(Binary *binary, Patterns *patterns, bool is_executable, GArray *requests,
			GVariantBuilder *notes);
