/* Names an image's locks and their holders, once all its definitions have been read. */
#pragma once

#include "analysis/profile/symbolize.h"
#include "analysis/waits/lock-stats.h"

/* Its texts are interned in the profile. */
typedef struct {
	const char *name;
	const char *group;     /* The same for all the locks that share a row. */
	const char *base_name; /* See lock-groups.h. For a variable, it is the group. */
	const char *file;
	unsigned line;
	const Stack *origin_site;  /* NULL for a lock in a variable. */
	const Stack *origin_stack; /* The whole stack, of which the name shows only a part. */
	bool is_lttng;             /* LTTng's own, which the stock helper records too. */
} LockName;

/* One lock, taken or wanted at one place. */
typedef struct {
	const char *lock;
	const char *base_name; /* The same for the like locks of all the objects of a kind. */
	uint64_t address;
	bool in_variable; /* If not, others may have the same name. */
	enum lock_kind kind;
	bool reader;
	const Stack *stack;
} LockUse;

LockName lock_naming_name(Image *image, const LockOrigin *origin);
LockUse lock_naming_use(Image *image, const LockOrigin *origin, uint32_t stack);

/* A holder's stack, from the line that took the lock if its callers can be told. */
const Stack *lock_naming_cause(Image *image, Cause cause);

/* A site without the callers of the first function that is the program's own. */
const Stack *lock_naming_site(Image *image, uint32_t id);
