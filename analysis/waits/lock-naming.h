/* Names an image's locks and their holders, once all its definitions have been read. */
#pragma once

#include "analysis/profile/symbolize.h"
#include "analysis/waits/lock-stats.h"

#define LABEL_WAKE_UP "[wake-up]"

/* Its texts are interned in the profile. */
typedef struct {
	const char *name;
	const char *group;     /* The same for all the locks that share a row. */
	const char *base_name; /* The group without its callers or number. */
	const Binary *binary;  /* These three say where a variable is defined. */
	const char *file;
	unsigned line;
	const Stack *origin_site;  /* The frames in the name, or NULL for a variable. */
	const Stack *origin_stack; /* The whole stack, of which the name shows only a part. */
	bool is_lttng;             /* It is LTTng's own lock, which LTTng's helper records too. */
} LockName;

/* One lock, taken or wanted at one place. */
typedef struct {
	const char *lock;
	const char *base_name; /* It is the same for this lock in all objects of a class. */
	uint64_t address;
	bool in_variable; /* If it is not, other locks may have the same name. */
	enum lock_kind kind;
	bool reader;
	const Stack *stack;
} LockUse;

/* Says which file and which byte the file lock with this @generation is on. */
void lock_naming_add_file(Image *image, uint32_t generation, const char *path, uint64_t first_byte);

LockName lock_naming_name(Image *image, const LockOrigin *origin);
LockUse lock_naming_use(Image *image, const struct lock_identity *lock, OriginKind seen,
			uint32_t stack);

/* Returns a holder's stack, from where the lock was taken if that line's callers are known. */
const Stack *lock_naming_cause(Image *image, Cause cause);

/* Returns a site up to the first function that is the program's own, without that one's callers. */
const Stack *lock_naming_site(Image *image, uint32_t id);
