/*
 * Stacks as the user sees them: functions and source lines, with the innermost first.
 *
 * Stacks and frames are interned. Equal stacks are the same pointer, whichever process or address
 * they came from.
 */
#pragma once

#include "analysis/symbols/symbols.h"

/* These labels are the names of frames that stand for no code. */
#define LABEL_LTTNG "[lttng]" /* It stands for liblttng-ust's own waits. */
#define LABEL_NO_STACK "[no stack]"
#define LABEL_NOT_SAMPLED "[not sampled]" /* No stack was taken, so none was lost. */
#define LABEL_TRUNCATED "[truncated]"
#define LABEL_UNKNOWN "[unknown]"
#define LABEL_VDSO "[vdso]"
#define LABEL_WEFT "[weft]" /* It stands for time that a thread spent working for weft. */

typedef struct {
	CodePlace place;    /* Its function is NULL if no symbol covers the address. */
	Binary *binary;     /* It is NULL if the address lies in no known module. */
	const char *module; /* The binary's path, as valid UTF-8. */
	uint64_t address;   /* It is relative to the binary, if there is one. */
	/*
	 * It belongs to libc, a standard library or a lock wrapper, so reports hide it by default.
	 */
	bool is_system;
	bool wrapper;     /* It is in the program's thin wrapper of a lock. See lock-wrappers.h. */
	bool is_state;    /* It is like "[pipe]" or "[runnable]". See stacks_with_state(). */
	bool runs_script; /* See stacks_hide_runtime(). */
	unsigned hash;
} Frame;

typedef struct {
	size_t depth;
	bool truncated;
	unsigned hash; /* It is set only in an interned stack. */
	const Frame *frames[];
} Stack;

typedef struct Stacks Stacks;

/*
 * These are for keys that begin with a pointer to an interned stack, or with NULL. The second also
 * hashes the 64-bit number after it. Unlike the pointer, the hash is the same in every run. So is
 * the order of a table's members then, which decides between rows of equal size.
 */
static inline unsigned stack_key_hash(const void *key)
{
	const Stack *stack = *(const Stack *const *)key;

	return stack ? stack->hash : 0;
}

static inline unsigned stack_pair_hash(const void *key)
{
	return stack_key_hash(key) * 31 + g_int64_hash((const uint64_t *)key + 1);
}

Stacks *stacks_new(void);
void stacks_free(Stacks *stacks);

/* Appends to @frames the frame at @address and those that it was inlined into. */
void stacks_expand(Stacks *stacks, Binary *binary, uint64_t address, GPtrArray *frames);

/*
 * Does the same when the calling instruction is known, which tells apart functions that the linker
 * folded into one. @caller may be NULL.
 */
void stacks_expand_running(Stacks *stacks, Binary *binary, uint64_t address, Binary *caller,
			   uint64_t caller_address, GPtrArray *frames);

/* Does the same for an @address in a call instruction that led to the last of @frames. */
void stacks_expand_called(Stacks *stacks, Binary *binary, uint64_t address, Binary *caller,
			  uint64_t caller_address, GPtrArray *frames);

/*
 * Returns the set of the addresses (uint64_t *) at which @caller was seen with @callee just inside
 * it, or NULL. There may be several, because all the calls on a line share one frame. @callee is
 * NULL for the innermost frame.
 */
GHashTable *stacks_call_addresses(const Stacks *stacks, const Frame *caller, const Frame *callee);

/*
 * If @frames has a script's function, this makes system frames of the interpreter's or the virtual
 * machine's, so that the cost stays with the script.
 */
void stacks_hide_runtime(Stacks *stacks, GPtrArray *frames);

const Stack *stacks_intern(Stacks *stacks, const GPtrArray *frames, bool truncated);

/* Interns a stack that was made elsewhere. */
const Stack *stacks_copy(Stacks *stacks, const Stack *stack);

/* Returns the frames of @stack from the index @first outwards. */
const Stack *stacks_from(Stacks *stacks, const Stack *stack, size_t first);

/* Returns a stack of one frame that stands for no code. @label must be static. */
const Stack *stacks_label(Stacks *stacks, const char *label);

/*
 * Returns @stack with one more innermost frame, whose @label says what the thread was doing there.
 * That frame counts as a system frame, so the cost stays with the program's own function.
 */
const Stack *stacks_with_state(Stacks *stacks, const Stack *stack, const char *label);

/* Returns the depth without the library frames that start a process or thread. It is never 0. */
size_t stack_own_depth(const Stack *stack);

/*
 * Returns the index of the innermost frame that is not a system frame. If there is none, it returns
 * that of the outermost lock wrapper, or else 0.
 */
size_t stack_first_own(const Stack *stack);

/*
 * Returns the index of the frame that a CPU sample counts as self time of. That is the program's
 * own frame, unless the program called libc directly, because users expect to find memcpy and
 * malloc in a CPU profile.
 */
size_t stack_first_running(const Stack *stack);

/* Whether it lies in libc, the dynamic loader or LTTng. */
bool frame_is_in_c_runtime(const Frame *frame);

/* Whether it is a system frame that lies anywhere else. */
bool frame_is_folded_in_samples(const Frame *frame);

/* Whether its module's base name starts with any of @libraries, which is NULL-terminated. */
bool frame_is_in(const Frame *frame, const char *const *libraries);

/* Whether both are known to lie in functions with the same signature. */
bool frame_same_function(const Frame *first, const Frame *second);

/* Appends the function, or else "module+0xoffset", or else the address. */
void frame_append_name(const Frame *frame, GString *text);

/* Does the same, but shortens a long name. See short-name.h. */
void frame_append_short_name(const Frame *frame, GString *text);

/* Appends the short name, followed by " file:line" or else by "+0xoffset" if either is known. */
void frame_append_place(const Frame *frame, GString *text);

/* Does the same with the whole name. */
void frame_append_whole_place(const Frame *frame, GString *text);
