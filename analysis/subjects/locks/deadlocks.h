/* Finds the threads that can never go on, among those that are still waiting when an image ends. */
#pragma once

#include "analysis/profile/image.h"
#include "analysis/subjects/locks/lock-profile.h"

/* Adds the image's deadlocks to the profile. Call it before contention_finish(). */
void deadlocks_find(Image *image, uint64_t time);

void deadlock_free(Deadlock *deadlock);
