/* The sections of the text report, each in its text-*.c. */
#pragma once

#include "analysis/subjects/locks/lock-profile.h"
#include "analysis/writer/text-writer.h"

void text_print_locks(const TextWriter *out, const Profile *profile);
void text_print_waits(const TextWriter *out, const Profile *profile);
void text_print_deadlocks(const TextWriter *out, const Profile *profile);
void text_print_inversions(const TextWriter *out, const Profile *profile);

/* These are brief, or silent, in an overview. */
void text_print_heap(const TextWriter *out, const Profile *profile);
void text_print_calls(const TextWriter *out, const Profile *profile);
void text_print_cpu(const TextWriter *out, const Profile *profile);

/* The breakdown by host, of the trace and under a lock. Silent if there is only one. */
void text_print_hosts(const TextWriter *out, const Profile *profile);
void text_print_lock_hosts(const TextWriter *out, const Profile *profile, const LockRow *row);

/* In text-heap.c: the lines under a holder. */
void text_print_allocated(const TextWriter *out, const struct HeapUnderLock *under);
