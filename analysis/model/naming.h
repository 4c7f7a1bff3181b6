/* Turns an image's ids into names, once all its definitions have been read. */
#pragma once

#include "analysis/model/image.h"

#define LABEL_NO_STACK "[no stack]"

/* Its texts are interned in the profile. */
typedef struct {
	const char *name;
	const char *group; /* The same for all the locks that share a row. */
	const char *file;
	unsigned line;
	const Stack *born_at; /* NULL for a lock in a variable. */
	bool is_tracers;      /* LTTng's own, which the stock helper records too. */
} LockName;

LockName naming_lock(Image *image, const LockOrigin *origin);
LockUse naming_lock_use(Image *image, const LockOrigin *origin, uint32_t stack);

const Stack *naming_stack(Image *image, uint32_t id);

/* A holder's stack, from the line that took the lock if its callers can be told. */
const Stack *naming_party(Image *image, Party party);
