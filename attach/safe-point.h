/*
 * Judges by a thread's stack whether it could call dlopen() and malloc() where it is. It could not
 * if it is inside the allocator, the dynamic linker or weft, or if libc has called back, as for a
 * signal handler or around a fork. A stack that cannot be walked to its end counts as unsafe.
 */
#pragma once

#include "attach/glibc.h"
#include "sampler/unwinder/stack-walk.h"

typedef struct SafePoints SafePoints;

/* The caller must have called walker_init(). */
SafePoints *safe_points_new(const RemoteProcess *process, const struct glibc *glibc);
void safe_points_free(SafePoints *points);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SafePoints, safe_points_free)

/*
 * Returns NULL if the place is safe, and otherwise a phrase such as "in a signal handler".
 * @is_asleep says that the thread is blocked in its system call, and not on its way out.
 */
const char *safe_points_judge(SafePoints *points, const struct walk_start *start, bool is_asleep);
