/* Writes one pool's stacks in the threads report, and the figures that its tables have too. */
#pragma once

#include "analysis/subjects/threads/threads-profile.h"
#include "analysis/writer/text-writer.h"

void text_print_pool(const TextWriter *out, const Profile *profile, const Pool *pool,
		     unsigned rank);

/* Returns its name, which for a main thread says whose it is if there are several. */
char *pool_title(const Profile *profile, const Pool *pool);

/* Returns text like "condition queue.ready" or "fsync /var/db/log". */
char *stack_time_describe(const StackTime *row);

/* Whether a part is large enough to be listed. With --top, any part is. */
bool text_is_material(const TextWriter *out, uint64_t part, uint64_t whole);

/* Returns the 95% margin, or 0 if the three digits of the figure would not show it. */
uint64_t shown_margin(Estimate time);

/* Returns text like "1.20 s", "~1.20 s +-4%" or "~10.0 ms, at most 29.6 ms". */
char *format_sampled_time(Estimate time);
