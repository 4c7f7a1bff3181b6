/* The names of one image's moments. Each is looked up once, since most come up a million times. */
#pragma once

#include "analysis/waits/lock-naming.h"

typedef struct NameCache NameCache;

NameCache *name_cache_new(Image *image);
void name_cache_free(NameCache *cache);

const Stack *name_cache_stack(NameCache *cache, uint32_t id);
const Stack *name_cache_cause(NameCache *cache, Cause cause);
const LockName *name_cache_lock(NameCache *cache, const LockStats *stats);
