/*
 * Recognizes a program's thin wrappers around locks, such as Mutex::Lock or a guard's destructor.
 * Every wait and hold has the same wrapper as its innermost frame, so its caller is the one to
 * show.
 *
 * A wrapper does one thing to a lock, and leaves the rest to its caller. A function that takes a
 * lock and also releases it uses that lock, however short it is, and is no wrapper. What a
 * function does is read from the calls in its machine code. One that does a single thing is a
 * wrapper if:
 *
 * - its name says that and nothing else (Lock, uv_mutex_lock, ~MutexGuard); or
 * - it is short, calls nothing else but to report an error, and either is named for it
 *   (lock_table, Gate::acquire) or takes a lock as an argument. Where the debug information has no
 * types, any argument may be a lock.
 *
 * A class that is named like a lock may be built from others. Its clearly named methods, such as
 * Semaphore::acquire, are wrappers even if they do several things.
 */
#pragma once

#include "analysis/symbols/symbols.h"

/* @level is 0 for the function at @address as compiled, 1 for one inlined into it, and so on. */
bool lock_wrappers_has(Binary *binary, uint64_t address, size_t level);
