/*
 * Turns an image's lock figures into rows, merging the locks and stacks that have the same names.
 */
#pragma once

#include "analysis/profile/image.h"
#include "analysis/subjects/locks/lock-profile.h"

/* Adds the image's rows to the profile. */
void lock_rows_add(Image *image);

/* Sorts the lists within each row. Until it is called, another host's image may add to a row. */
void lock_rows_finish(Profile *profile);

void lock_row_free(LockRow *row);
