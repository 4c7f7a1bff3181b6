/* Gives names to a lock's ledger, and merges the stacks that turn out to be the same lines. */
#pragma once

#include "analysis/model/image.h"

#define LABEL_NO_STACK "[no stack]"

/* Returns NULL for a lock of LTTng's own, which the stock helper records too. */
LockRow *lock_row_new(Image *image, const Ledger *ledger);
void lock_row_free(LockRow *row);
