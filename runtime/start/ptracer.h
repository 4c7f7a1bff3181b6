/*
 * Lets the collector look at this process's blocked threads. With Yama, as on Ubuntu, only an
 * ancestor may do that, or the one process that has been named with PR_SET_PTRACER. The collector
 * is no ancestor, so each image names it.
 *
 * A program that names a process of its own, such as a crash reporter, replaces the collector. That
 * choice lasts across exec but cannot be read back, so it is noted in HANDOVER_VARIABLE.
 */
#pragma once

#include <sys/types.h>

/* @variable is HANDOVER_VARIABLE's entry in the environment. */
void ptracer_init(char *variable);

/* @collector is 0 if it is in another pid namespace. */
void ptracer_name_collector(pid_t collector);

/* Call this once the program has used PR_SET_PTRACER itself. It keeps errno. */
void ptracer_note_own_choice(void);
