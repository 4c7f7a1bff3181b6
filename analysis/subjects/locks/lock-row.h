/* Names an image's ledgers, and merges the locks and stacks that turn out to be the same. */
#pragma once

#include "analysis/profile/image.h"
#include "analysis/subjects/locks/lock-profile.h"

/* Adds them to the profile. */
void lock_rows_add(Image *image);

/* After the last image. Until then, another host's may add to a row. */
void lock_rows_finish(Profile *profile);

void lock_row_free(LockRow *row);
