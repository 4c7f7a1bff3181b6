/*
 * The waits for locks that call no exported function, such as those of stdio, malloc and libgomp.
 * They are seen only from outside, so they have a waiter and an estimated time, but no holder.
 */
#pragma once

#include "analysis/subjects/locks/lock-output.h"

/* These count only the selected threads, and with --under the stacks that may be under it. */
uint64_t internal_locks_wait_ns(const Profile *profile);
void internal_locks_print(const TextWriter *out, const Profile *profile);
void internal_locks_put(JsonWriter *out, json_object *root);
