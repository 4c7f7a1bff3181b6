/* Writes the lock subject's text and JSON. weft check and weft top show parts of them too. */
#pragma once

#include "analysis/subjects/locks/lock-profile.h"
#include "analysis/writer/json-writer.h"
#include "analysis/writer/text-writer.h"

/* These are in text-locks.c. */
extern const Report lock_report;
void text_print_locks(const TextWriter *out, const Profile *profile);
void text_print_waits(const TextWriter *out, const Profile *profile);

/* Writes a row's heading, and its holders with what is known of each. */
void text_print_lock_row(const TextWriter *out, const Profile *profile, const LockRow *row);

/* Writes a line like "60%  waited in  f a.c:1   (1.2 ms, 3 threads)". */
void text_print_waiter(const TextWriter *out, const char *share, const WaiterRow *waiter,
		       uint64_t wait_ns);

/* Returns the kind as the text shows it, such as "shared mutex". */
char *lock_kind_text(const LockRow *row);

/* This is in text-one-lock.c. */
void text_print_one_lock(const TextWriter *out, const Profile *profile, const LockRow *row);

/* This is in lock-choice.c. It returns the rank as --lock takes it, such as "2" or "w2". */
char *lock_rank_text(const LockProfile *locks, const LockRow *row);

/* These are in text-deadlocks.c. */
extern const Report deadlock_report;
void text_print_deadlocks(const TextWriter *out, const Profile *profile);
void text_print_inversions(const TextWriter *out, const Profile *profile);

/* This is in pane-locks.c. */
extern const Pane lock_panes[];

/* These are in json-locks.c. */
void lock_write_json(JsonWriter *out, json_object *root);
Converter convert_deadlock, convert_inversion;
