/*
 * Walks the calling thread's stack with the program's own .eh_frame, so that it needs no frame
 * pointers. The rule for each return address is worked out once and cached until a library is
 * unloaded; a frame then costs a look-up and a load.
 *
 * Everything here may be called from a signal handler, also one that interrupted the unwinder.
 * Nothing allocates, locks or changes errno. System calls are made only to learn which pages of a
 * stack can be read; see extent.h. An optimized build takes about 1 KiB of stack at worst, and one
 * at -O0 nearly 2; on aarch64, 1 KiB more.
 *
 * Limits:
 * - A walk ends with the first frame that has no unwind data in a loaded object. That includes
 *   generated code, even if it was registered with libgcc, a home-made signal trampoline and, on
 *   aarch64, a PLT stub that a signal has interrupted.
 * - Only a signal frame may lead to another stack. A function that switches stacks and links them
 *   through its frame pointer looks like a clobbered frame, and may end the walk.
 * - In a sandbox, wrong unwind data can cause a fault on a coroutine's or an alternate signal
 * stack.
 * - Rules go stale if a library is unloaded outside the brackets below, as by a dlclose that was
 *   bound with RTLD_DEEPBIND. glibc unloads iconv's modules that way, so nothing is cached for code
 *   in a folder named gconv; modules that GCONV_PATH finds elsewhere are not recognized.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Fills @frames with the stack from the frame that @return_address lies in, outwards, and returns
 * its depth: at least 1, at most @capacity. The frames inside that one are weft's own; if
 * there are more than 16, the result is that one frame alone. @capacity must not be 0, and entries
 * beyond the depth may be overwritten.
 *
 * Each address lies inside the instruction that its frame is executing: a return address less
 * one, or the very address at which a signal interrupted.
 */
size_t unwind_stack(uintptr_t return_address, uintptr_t *frames, size_t capacity);

/* The same, and says whether the walk ended for want of unwind data, before the stack did. */
size_t unwind_stack_checked(uintptr_t return_address, uintptr_t *frames, size_t capacity,
			    bool *is_truncated);

typedef uint32_t unwind_interner(const uintptr_t *frames, size_t depth, bool is_truncated);

/*
 * Returns what @interner makes of that stack. One that keeps coming back is recognized, without a
 * walk or a call of @interner, until a library is unloaded or @cache_key differs. So all calls in
 * one era must have the same @interner and @capacity. A name of 0 is asked for again.
 */
uint32_t unwind_intern_stack(uintptr_t return_address, uintptr_t *frames, size_t capacity,
			     unwind_interner *interner, uint32_t cache_key);

enum unwind_reach {
	UNWIND_CALLED,      /* The frame called us, through ordinary calls. */
	UNWIND_INTERRUPTED, /* A signal frame lies in between, or the walk could not tell. */
	UNWIND_GONE,        /* The frame is no longer on the stack. */
};

/*
 * Looks among the callers for the frame in which __builtin_dwarf_cfa() gave @cfa and
 * __builtin_return_address(0) gave @return_address. A later call from the same place at the same
 * depth has the same two values, and passes for that frame.
 */
enum unwind_reach unwind_find_frame(uintptr_t cfa, uintptr_t return_address);

/* Told of a frame that takes up the addresses from @sp to below @cfa. Returns false to stop. */
typedef bool unwind_visitor(uintptr_t sp, uintptr_t cfa, uintptr_t return_address, void *data);

/* Shows the caller's frame and those outside it. Returns true if it got to the thread's first. */
bool unwind_visit(unwind_visitor *visit, void *data);

/* Returns the rule (see rule.h) for the frame that @return_address lies in. */
uint32_t unwind_find_rule(uintptr_t return_address);

/* Returns where the function that contains @address starts, or 0 if it has no unwind data. */
uintptr_t unwind_find_function(uintptr_t address);

/* No system call is made while *@flag is true. */
void unwind_watch_sandbox(const bool *flag);

/* Bracket dlclose. In between, and for that library afterwards, no cached rule is trusted. */
void unwind_unload_begin(void);
void unwind_unload_end(void);

/* Forgets the unloads that other threads had begun when the process forked. */
void unwind_after_fork(void);
