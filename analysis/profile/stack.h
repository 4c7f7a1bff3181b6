/*
 * Stacks as a reader sees them: functions and lines, innermost first. They are interned, so equal
 * stacks are the same pointer, whichever process or address they came from.
 */
#pragma once

#include "analysis/symbols/symbols.h"

/* The names of frames that stand for no code. */
#define LABEL_NO_STACK "[no stack]"
#define LABEL_TRUNCATED "[truncated]"
#define LABEL_UNKNOWN "[unknown]"
#define LABEL_VDSO "[vdso]"
#define LABEL_WEFT "[weft]" /* Time that a thread spent working for weft. */

typedef struct {
	CodePlace place;    /* Its function is NULL if no symbol covers the address. */
	Binary *binary;     /* NULL if the address lies in no known module. */
	const char *module; /* The binary's path as valid text. */
	uint64_t address;   /* In the binary if there is one, else in the process. */
	bool is_system;     /* It is libc's, a standard library's or a wrapper's, and is folded. */
	bool wrapper;       /* It is the program's thin wrapper of a lock; see lock-wrappers.h. */
} Frame;

typedef struct {
	size_t depth;
	bool truncated;
	const Frame *frames[];
} Stack;

typedef struct Stacks Stacks;

Stacks *stacks_new(void);
void stacks_free(Stacks *stacks);

/* Appends to @frames the frame at @address and those that it was inlined into. */
void stacks_expand(Stacks *stacks, Binary *binary, uint64_t address, GPtrArray *frames);

/* The same where the call is known, which tells folded functions apart. @caller may be NULL. */
void stacks_expand_running(Stacks *stacks, Binary *binary, uint64_t address, Binary *caller,
			   uint64_t caller_address, GPtrArray *frames);

/* The same where @address is in a call instruction, which led to the last of @frames. */
void stacks_expand_called(Stacks *stacks, Binary *binary, uint64_t address, Binary *caller,
			  uint64_t caller_address, GPtrArray *frames);

/*
 * All the calls on a line share one frame. This returns the set of the addresses (uint64_t *) at
 * which @caller was seen with @callee just inside it, or NULL. @callee is NULL for the innermost.
 */
GHashTable *stacks_call_addresses(const Stacks *stacks, const Frame *caller, const Frame *callee);

const Stack *stacks_intern(Stacks *stacks, const GPtrArray *frames, bool truncated);

/* For a stack that was made elsewhere. */
const Stack *stacks_copy(Stacks *stacks, const Stack *stack);

/* The frames of @stack from the index @first outwards. */
const Stack *stacks_from(Stacks *stacks, const Stack *stack, size_t first);

/* A stack of one frame that stands for no code. @label must be static. */
const Stack *stacks_label(Stacks *stacks, const char *label);

/* The depth without the libraries' frames that start a process or a thread; at least 1. */
size_t stack_own_depth(const Stack *stack);

/* The index of the innermost frame that is not plumbing; else of the outermost wrapper; else 0. */
size_t stack_first_own(const Stack *stack);

/*
 * The index of the frame whose self time a CPU sample is. That is the program's own, unless the
 * program has called libc directly: memcpy and malloc are what a reader expects to find.
 */
size_t stack_first_running(const Stack *stack);

/* Whether it lies in libc, the dynamic loader or LTTng. */
bool frame_is_in_c_runtime(const Frame *frame);

/* Whether it is any other plumbing. */
bool frame_is_folded_in_samples(const Frame *frame);

/* Whether its module's base name starts with any of @libraries, which is NULL-terminated. */
bool frame_is_in(const Frame *frame, const char *const *libraries);

/* Whether both are known to lie in functions of one signature. */
bool frame_same_function(const Frame *first, const Frame *second);

/* Appends the function, or else "module+0xoffset", or else the address. */
void frame_append_name(const Frame *frame, GString *text);

/* The same, with a long name shortened; see short-name.h. */
void frame_append_short_name(const Frame *frame, GString *text);

/* Appends "function file:line", or else "symbol+0xoffset", or else as above. The name is short. */
void frame_append_place(const Frame *frame, GString *text);

/* The same with the whole name. */
void frame_append_whole_place(const Frame *frame, GString *text);
