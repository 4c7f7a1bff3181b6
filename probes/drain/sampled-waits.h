/*
 * Emits the waits for locks that the sampler has found in an attached process, as if a wrapper had
 * recorded them. Most of them began before the attach. Such a wait has no hand-off, so it is blamed
 * on the holder that the lock names, and the sampler begins a new wait if that changes.
 */
#pragma once

#include "probes/drain/threads-drain.h"

/* The thread's block must have just been set from a sample that has a lock. */
void sampled_waits_begin(struct drain *drain, struct followed_thread *thread,
			 const struct sampled_lock *lock);

/* Both do nothing if the thread has no such wait. The second leaves it unfinished in the trace. */
void sampled_waits_end(struct drain *drain, struct followed_thread *thread);
void sampled_waits_drop(struct drain *drain, struct followed_thread *thread);

/* Ends the waits of threads that have recorded something since. Call it before reading the rings.
 */
void sampled_waits_begin_pass(struct drain *drain);

void sampled_waits_emit_checkpoint(struct drain *drain, uint64_t time);

/*
 * Like drain_detect_deadlock(), for waits that began before @before_ns. Locks that were taken
 * before the attach are in no thread's list, so this follows the holders that the waits name.
 */
bool sampled_waits_detect_deadlock(struct drain *drain, uint64_t before_ns);
