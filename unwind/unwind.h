/*
 * Walks the calling thread's stack. It uses the program's own .eh_frame sections, so it needs no
 * frame pointers, but it follows them through code that has no unwind data. The rule for each
 * return address is derived once and cached until a library is unloaded. After that, a frame costs
 * one look-up and one load. To unwind another process, see target.h.
 *
 * Every function here may be called from a signal handler, even one that has interrupted the
 * unwinder. None allocates, locks or changes errno. System calls are made only to learn which pages
 * of a stack or of generated code are readable (see stack-bounds.h). A walk takes at most about 1.2
 * KiB of stack in an optimized build, and nearly 2 KiB at -O0. On aarch64 it takes up to 1 KiB
 * more.
 *
 * Limits:
 * - Code that has no unwind data in a loaded object needs a frame pointer (see frame-pointer.h).
 *   That includes generated code, even if it was registered with libgcc. unwind_find_frame() and
 *   unwind_visit() need exact frames, and so stop at any such code.
 * - Only a signal frame may lead to another stack. A function that switches stacks and links them
 *   through its frame pointer looks like a damaged frame, and may end the walk.
 * - In a sandbox, wrong unwind data can cause a fault on a coroutine's stack or an alternate signal
 *   stack.
 * - Cached rules become stale if a library is unloaded without unwind_unload_begin(), for example
 *   by a dlclose() that was bound with RTLD_DEEPBIND. glibc unloads iconv's modules in that way, so
 *   nothing is cached for code in a folder named gconv. Modules that GCONV_PATH finds elsewhere are
 *   not recognized.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Fills @frames with the stack, from the frame that @return_address lies in outwards, and returns
 * its depth. The depth is between 1 and @capacity, which must not be 0. Entries beyond the depth
 * may be overwritten. The frames inside the first one are weft's own and are skipped. If there are
 * more than 16 of those, the result is the first frame alone.
 *
 * Each address lies inside the instruction that its frame is executing. It is a return address
 * minus one, or the exact address at which a signal interrupted.
 */
size_t unwind_stack(uintptr_t return_address, uintptr_t *frames, size_t capacity);

/* Like unwind_stack(), and reports whether missing or wrong unwind data ended the walk early. */
size_t unwind_stack_checked(uintptr_t return_address, uintptr_t *frames, size_t capacity,
			    bool *is_truncated);

typedef uint32_t unwind_interner(const uintptr_t *frames, size_t depth, bool is_truncated);

/*
 * Walks the stack as unwind_stack() does, and returns the id that @interner gives it. A stack that
 * keeps recurring gets its id from a cache, with no walk and no call of @interner, until a library
 * is unloaded or @cache_key changes. So all calls with one @cache_key must have the same @interner
 * and @capacity. An id of 0 counts as not cached.
 */
uint32_t unwind_intern_stack(uintptr_t return_address, uintptr_t *frames, size_t capacity,
			     unwind_interner *interner, uint32_t cache_key);

enum unwind_reach {
	UNWIND_CALLED,      /* The frame is a caller, with only ordinary calls in between. */
	UNWIND_INTERRUPTED, /* A signal frame lies in between, or the walk could not tell. */
	UNWIND_GONE,        /* The frame is no longer on the stack. */
};

/*
 * Searches the callers for the frame in which __builtin_dwarf_cfa() gave @cfa and
 * __builtin_return_address(0) gave @return_address. A later call from the same place and at the
 * same depth has the same two values, and is mistaken for that frame.
 */
enum unwind_reach unwind_find_frame(uintptr_t cfa, uintptr_t return_address);

/* Receives a frame that occupies the addresses from @sp up to @cfa. Returns false to stop. */
typedef bool unwind_visitor(uintptr_t sp, uintptr_t cfa, uintptr_t return_address, void *data);

/* Visits the caller's frame and those outside it. Returns true if it reached the outermost. */
bool unwind_visit(unwind_visitor *visit, void *data);

/* Returns the rule (see rule.h) for the frame that @return_address lies in. */
uint32_t unwind_find_rule(uintptr_t return_address);

/* Returns where the function that contains @address starts, or 0 if it has no unwind data. */
uintptr_t unwind_find_function(uintptr_t address);

/* While *@flag is true, no system call is made, and stack reads are not checked by the kernel. */
void unwind_watch_sandbox(const bool *flag);

/* Call these around dlclose(). The caches are not used in between, and are empty afterwards. */
void unwind_unload_begin(void);
void unwind_unload_end(void);

/* In a forked child, ends the unloads that the parent's threads had begun. */
void unwind_after_fork(void);
