/*
 * Decides which of the locks that lie in no variable share a row, and what that row is called.
 *
 * Such a lock is known by a stack: the one that initialized it, or else the one that first waited
 * for it or took it. The innermost frame may be a helper that serves all of the program's locks, so
 * what counts is the first few of the program's own frames. Those are called a path here.
 *
 * Even one path may lead to unrelated locks, such as two members that a constructor initializes on
 * one line, or two locks that one thread routine is given. So each call instruction gets its own
 * row, and so does each lock that no call initialized. But a path with SEPARATE_LOCKS_MAX or more
 * of those gets one row. It is taken to be a loop over an array, or code for the objects of one
 * class.
 */
#pragma once

#include "analysis/waits/lock-naming.h"

struct LockGroups; /* All the groups of one image. */

/*
 * Sets the name, base name and origin site of @group, or returns false if the origin's stack is not
 * known. No other group of the image has that name. A group keeps the name that it is first given,
 * which is as short as the locks that are known by then allow.
 */
bool lock_groups_find(Image *image, const LockOrigin *origin, LockName *group);

/* Adds all of the image's locks to their groups. Call it before any of them is named. */
void lock_groups_add_all(Image *image);

struct LockGroups *lock_groups_new(void);
void lock_groups_free(struct LockGroups *groups);
