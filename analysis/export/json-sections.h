/* The sections of the JSON report, each in its json-*.c. */
#pragma once

#include "analysis/subjects/locks/lock-profile.h"
#include "analysis/writer/json-writer.h"

Converter convert_lock_row, convert_deadlock, convert_inversion;

/* NULL for what was not recorded. */
json_object *convert_heap(const Profile *profile, unsigned top);
json_object *convert_calls(const Profile *profile, unsigned top);
json_object *convert_cpu(const Profile *profile, unsigned top);

/* In json-heap.c: what a holder allocated. */
json_object *convert_under_lock(const struct HeapUnderLock *under);
