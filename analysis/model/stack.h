/*
 * Stacks as a reader sees them: functions and lines, innermost first. They are interned, so equal
 * stacks are the same pointer, whichever process or address they came from.
 */
#pragma once

#include "analysis/symbols/symbols.h"

typedef struct {
	CodePlace place;    /* Its function is NULL if no symbol covers the address. */
	Binary *binary;     /* NULL if the address lies in no known module. */
	const char *module; /* The binary's path as valid text. */
	uint64_t address;   /* In the binary if there is one, else in the process. */
	bool plumbing;      /* It belongs to libc or to a standard library, not to the program. */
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

const Stack *stacks_intern(Stacks *stacks, const GPtrArray *frames, bool truncated);

/* A stack of one frame that stands for no code, such as "[unknown]". @label must be static. */
const Stack *stacks_label(Stacks *stacks, const char *label);

/* The depth without libc's frames that start a process or a thread; at least 1. */
size_t stack_own_depth(const Stack *stack);

/* The index of the innermost frame that is not plumbing, or 0 if all are. */
size_t stack_first_own(const Stack *stack);

/* Appends the function, or else "module+0xoffset", or else the address. */
void frame_append_name(const Frame *frame, GString *text);

/* Appends "function file:line", or else "symbol+0xoffset", or else as above. */
void frame_append_place(const Frame *frame, GString *text);
