/* Writes the lock subject's text and JSON. weft check and weft top show parts of them too. */
#pragma once

#include "analysis/subjects/locks/lock-profile.h"
#include "analysis/writer/json-writer.h"
#include "analysis/writer/text-writer.h"

/* These are in text-locks.c. */
extern const Report lock_report;
void text_print_locks(const TextWriter *out, const Profile *profile);
void text_print_waits(const TextWriter *out, const Profile *profile);

/* These are in text-deadlocks.c. */
extern const Report deadlock_report;
void text_print_deadlocks(const TextWriter *out, const Profile *profile);
void text_print_inversions(const TextWriter *out, const Profile *profile);

/* This is in pane-locks.c. */
extern const Pane lock_panes[];

/* These are in json-locks.c. */
void lock_write_json(JsonWriter *out, json_object *root);
Converter convert_deadlock, convert_inversion;
