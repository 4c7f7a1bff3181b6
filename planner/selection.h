/* Turns the functions that the patterns match into requests. */
#pragma once

#include "analysis/symbols/binary.h"
#include "planner/patterns.h"
#include "planner/request.h"

/* Appends one Request to @requests for each function. @binary must be loaded. */
void selection_request(Binary *binary, Patterns *patterns, GArray *requests);

/* Does the same for libc, where every request fails. It reads no more than the exported names. */
void selection_refuse_glibc(Binary *binary, Patterns *patterns, GArray *requests);
