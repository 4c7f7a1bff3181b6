/*
 * Runs the command of --on-snapshot for each snapshot that has been written. Commands run beside
 * the recording and beside each other, so a slow one delays nothing.
 */
#pragma once

#include "session/plan.h"

/* Any thread may call this. @folder is the snapshot's. It does nothing without --on-snapshot. */
void snapshot_command_run(const Plan *plan, const char *folder);

/* Waits for the commands, for a limited time. A service manager may kill them once weft is gone. */
void snapshot_command_await(void);
