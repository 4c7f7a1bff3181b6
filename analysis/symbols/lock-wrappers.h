/*
 * Recognizes a program's thin wrappers around locks, such as Mutex::Lock or a guard's destructor.
 * Such a wrapper is the innermost frame of every wait and hold, so reports show its caller instead.
 *
 * A wrapper does one thing to a lock, and leaves the rest to its caller. A function that both takes
 * and releases a lock is a user of that lock, however short it is. The calls in a function's
 * machine code show what it does. A function that does a single thing is a wrapper if:
 *
 * - its name says that and nothing else (Lock, uv_mutex_lock, ~MutexGuard); or
 * - it is short, calls other functions only to report errors, and either is named for the action
 *   (lock_table, Gate::acquire) or takes a lock as an argument. If the debug information has no
 *   types, any argument may be a lock.
 *
 * A class that is named like a lock may be built from other locks. Its clearly named methods, such
 * as Semaphore::acquire, are wrappers even if they do several things.
 */
#pragma once

#include "analysis/symbols/symbols.h"

/* @level is 0 for the compiled function at @address, 1 for a call inlined into it, and so on. */
bool lock_wrappers_has(Binary *binary, uint64_t address, size_t level);
