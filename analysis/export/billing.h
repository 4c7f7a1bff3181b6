/*
 * Says whose own cost a stack's value is. An allocation inside std::vector, or a wait inside
 * Mutex::Lock, is that of the program's function that made the call.
 */
#pragma once

#include "analysis/profile/profile.h"

/* The index of that function's frame. */
size_t billing_frame(const Stack *stack, Metric metric);

/* As metric_visit(), but each stack starts at that frame, unless @all_frames. */
void billing_visit(const Profile *profile, Metric metric, bool all_frames, CostVisitor *visit,
		   void *data);
