/*
 * What the sampler and weft-unwinder say to each other, over a socket that keeps messages apart.
 * Each request comes with a descriptor for reading the process's memory, and is answered with a
 * struct walked_stack.
 */
#pragma once

#include "sampler/unwinder/stack-walk.h"

#define UNWINDER_NAME "weft-unwinder"
#define UNWINDER_MODULES_MAX 2048

struct unwinder_request {
	uint64_t modules_version; /* No other list of modules has this number. */
	struct walk_start start;
	struct code_module modules[UNWINDER_MODULES_MAX]; /* Only those in use are sent. */
};
