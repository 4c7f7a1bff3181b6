/*
 * Infers waits and hand-offs from one process's classic mutex events. Those record every call, but
 * do not say which calls blocked.
 *
 * A request was a wait if the lock changed hands before it was granted. Two things complicate that.
 * The unlock event comes after the unlock itself, so the next holder's grant may overtake it. And a
 * condition wait releases and retakes the mutex with no event at all.
 */
#pragma once

#include "analysis/waits/contention.h"

typedef struct {
	uint64_t time;
	uint64_t mutex;
	uint64_t cpu;
	int32_t tid;   /* It is 0 without the vtid context. */
	uint32_t site; /* It is STACK_ID_LOST without the ip context. */
	int status;
} ClassicCall;

typedef struct ClassicLocks ClassicLocks;

ClassicLocks *classic_locks_new(Contention *contention);

void classic_locks_request(ClassicLocks *locks, const ClassicCall *call);
void classic_locks_grant(ClassicLocks *locks, const ClassicCall *call);
void classic_locks_try(ClassicLocks *locks, const ClassicCall *call);
void classic_locks_unlock(ClassicLocks *locks, const ClassicCall *call);

/* Forgets all holds and requests. Call it when events were lost, as any may have ended since. */
void classic_locks_forget(ClassicLocks *locks);

/* Passes on the requests that were never granted, and frees the state. */
void classic_locks_finish(ClassicLocks *locks, uint64_t time);
