/* Finds the threads that can never go on, among those still waiting when an image ends. */
#pragma once

#include "analysis/profile/image.h"
#include "analysis/subjects/locks/lock-profile.h"

/* Adds them to the profile. Comes before contention_finish(). */
void deadlocks_find(Image *image, uint64_t time);

void deadlock_free(Deadlock *deadlock);
