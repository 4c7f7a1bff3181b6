/* The text report's breakdown by host. It says nothing if there is only one. */
#pragma once

#include "analysis/export/pen.h"

void text_print_hosts(const Pen *pen, const Profile *profile);

/* The lines under a lock. */
void text_print_lock_hosts(const Pen *pen, const Profile *profile, const LockRow *row);
