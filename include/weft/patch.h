/*
 * How the functions of a module are patched, so that their calls reach weft.
 *
 * A patch replaces the first instructions of a function with a jump. Those instructions move to a
 * trampoline, through which the original can still be called. weft-planner works all of this out
 * from the module's file, outside the process, and writes a patch plan. The process only copies.
 *
 * To get plans, a process connects to the collector and sends a greeting with @wants_patches set.
 * For each module it then sends a struct patch_query, and receives patch_messages up to one that
 * is PATCH_ANSWER. If that carries a descriptor, the file is a plan. The process applies it, and
 * sends PATCH_FAILED for each entry that it could not apply, and then PATCH_DONE. It goes on once
 * it has another PATCH_ANSWER.
 */
#pragma once

#include <limits.h>

#include "weft/arena.h"

#define PATCH_JUMP_SIZE 5
#define PATCH_ORIGINAL_SIZE 22
#define PATCH_CODE_SIZE 64

/* The numbers of these two enums are part of the trace format. */
enum patch_kind {
	PATCH_TRACED,  /* Its calls are recorded, for --trace. */
	PATCH_WRAPPED, /* A wrapper runs in its place. A module has all of these or none. */
};

/* clang-format off */
#define PATCH_OUTCOMES(X) \
	X(PATCH_APPLIED, "patched") \
	X(PATCH_INLINED, "inlined") \
	X(PATCH_INSTRUMENTED, "instrumented") \
	X(PATCH_TOO_SHORT, "too short") \
	X(PATCH_JUMPED_INTO, "jumped into") \
	X(PATCH_UNMOVABLE, "unmovable") \
	X(PATCH_NO_UNWIND_DATA, "no unwind data") \
	X(PATCH_NOT_CALLED, "not called") \
	X(PATCH_NEEDS_CALLER, "needs caller") \
	X(PATCH_INDIRECT, "indirect function") \
	X(PATCH_IN_GLIBC, "in glibc") \
	X(PATCH_IS_WRAPPED, "wrapped") \
	X(PATCH_PARTNER_FAILED, "partner failed") \
	X(PATCH_CODE_DIFFERS, "code differs") \
	X(PATCH_NO_ROOM, "no room") \
	X(PATCH_RUNNING, "running") \
	X(PATCH_FORBIDDEN, "forbidden") \
	X(PATCH_SHADOW_STACK, "shadow stack") \
	X(PATCH_NO_XSAVE, "no xsave") \
	X(PATCH_UNREADABLE, "unreadable") \
	X(PATCH_NO_SYMBOLS, "no symbols") \
	X(PATCH_CLONED, "cloned") \
	X(PATCH_NO_DEBUG_INFO, "no debug info") \
	X(PATCH_EMPTY, "empty")
/* clang-format on */

enum patch_outcome {
#define PATCH_OUTCOME_NAME(name, label) name,
	PATCH_OUTCOMES(PATCH_OUTCOME_NAME)
#undef PATCH_OUTCOME_NAME
	PATCH_OUTCOME_COUNT
};

/* One function in a plan. */
struct patch_entry {
	/*
	 * The moved instructions, each at its old offset, and then a jump back. They are encoded as
	 * if they still began at the site, which is where the jump goes.
	 */
	uint8_t code[PATCH_CODE_SIZE];
	uint64_t displacements; /* Bit N says that a 32-bit displacement begins at code[N]. */
	uint64_t function;      /* Its address in the file. */
	uint32_t data;          /* For the wrapper. */
	uint8_t kind;
	uint8_t stack_words; /* How many words of arguments a wrapper passes on from the stack. */
	uint8_t site_offset; /* From the function to the site. An endbr64 stays where it is. */
	uint8_t starts; /* Bit N says that a moved instruction begins N bytes after the site. */
	uint8_t moved_size;
	uint8_t original_size; /* At least @moved_size. No other patch changes these bytes. */
	uint8_t original[PATCH_ORIGINAL_SIZE];
};

/* What the patterns of --include and --exclude say about a function. */
enum call_choice {
	CALL_CHOICE_NONE,
	CALL_CHOICE_INCLUDED,
	CALL_CHOICE_EXCLUDED,
};

struct chosen_function {
	uint64_t address : 62; /* In the file. */
	uint64_t choice : 2;
};

/* The entries are followed by the chosen functions. Both are sorted by address. */
struct patch_plan {
	uint64_t start; /* The addresses of the module in its file. */
	uint64_t end;
	uint32_t count;
	uint32_t chosen_count;
	uint32_t build_id_size;
	uint8_t build_id[BUILD_ID_SIZE_MAX];
	struct patch_entry entries[];
};

/* A trampoline, as the process lays it out. Moved code may read @resume. */
struct patch {
	alignas(CACHE_LINE) uint8_t start[24]; /* Pushes @hook_return and @self; jumps to @stub. */
	uint64_t hook_return; /* One more than the function's address in the process. */
	uint64_t self;
	uint64_t stub;
	uint64_t resume; /* The address after the moved instructions. */
	uint64_t site;
	struct patch_entry entry;
};

/* What a weft:patch event carries. */
struct patch_note {
	const char *path;
	const char *function;
	const char *places; /* Where it was inlined. */
	uint64_t address;
	uint8_t kind;
	uint8_t outcome;
};

struct patch_query {
	uint32_t is_executable;
	char path[PATH_MAX]; /* The message ends with its NUL. */
};

enum patch_message_kind {
	PATCH_WAIT, /* The collector sends this now and then, while the planner is at work. */
	PATCH_ANSWER,
	PATCH_FAILED,
	PATCH_DONE,
};

struct patch_message {
	uint32_t kind;
	uint32_t entry; /* These two are for PATCH_FAILED. */
	uint32_t outcome;
};
