/*
 * Splits each wait among all the holders that overlapped it, in one sweep over an image's records
 * in the order of their times.
 *
 * A hold is known only when it ends, from its hand-off. So each wait has a cursor: everything
 * before it is billed. A hand-off bills its own stretch to its holder, and the gap between the
 * cursor and that stretch to waking up. A wait always begins while the lock is held, so a gap at
 * its very start is different: somebody's hand-off is missing, and may still come late.
 */
#pragma once

#include "analysis/model/ledger.h"
#include "weft/record.h"

typedef struct Contention Contention;

Contention *contention_new(void);
void contention_free(Contention *contention);

void contention_name_thread(Contention *contention, int32_t tid, const char *name);

/* Takes any record but padding. A stall has to come at its beginning, not at its end. */
void contention_add(Contention *contention, int32_t tid, const struct record *record);

/* From a checkpoint at @record's time: a wait that began at its since, or a hold and its site. */
void contention_still_waiting(Contention *contention, int32_t tid, const struct record *record);
void contention_still_held(Contention *contention, int32_t tid, const struct record *record);

/* After a checkpoint: drops the waits that it no longer lists, whose ends the trace lacks. */
void contention_checkpoint_done(Contention *contention, uint64_t time, bool resumed);

/* Ends the waits that never did, at @time. Returns the ledgers, which live as long as it does. */
GPtrArray *contention_finish(Contention *contention, uint64_t time);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Contention, contention_free)
