/*
 * Decides what the collector does about a deadlock, a crash, a long wait or a long call. It reports
 * a deadlock to the user, and makes a flight recorder write a snapshot for each of the four.
 */
#pragma once

#include "session/plan.h"

/* @weft is the path of the weft command. */
void triggers_init(const Plan *plan, const char *weft);

/* Notes a call that has passed its limit from --snapshot-on-call. */
void triggers_note_long_call(void);

/* Notes the end of a process that `weft record` watches. @number is its fatal signal, or 0. */
void triggers_note_exit(int number);

/* Call this after each pass, and once more with @last set when the recording ends. */
void triggers_check(bool last);
