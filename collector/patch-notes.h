/*
 * Keeps what became of each function that was to be patched, for the trace and for the user. The
 * notes are about the whole recording, so whichever drain runs next emits the new ones. Any thread
 * may call these functions.
 */
#pragma once

#include "collector/patch-plans.h"
#include "probes/drain/drain.h"
#include "weft/patch.h"

/* @options are the planner's, or NULL. */
void patch_notes_init(char **options);

/* Notes what the plan's patterns have matched. Call it before the plan is applied. */
void patch_notes_add_plan(const ModulePlan *plan);

/* @failures maps the number of each entry that one process could not apply to the outcome. */
void patch_notes_add_outcomes(const ModulePlan *plan, GHashTable *failures);

/* Between these two, a process asks about the modules that it has loaded. */
void patch_notes_begin_connection(void);
void patch_notes_end_connection(void);

/* A callback for drain_emit_patches(). It returns each note once. */
const struct patch_note *patch_notes_take(void);

/* Returns the patterns of --include and --exclude, for drain_emit_call_patterns(). */
const struct call_pattern *patch_notes_call_patterns(void);

/* Makes patch_notes_take() start again, for a new piece of the recording. */
void patch_notes_repeat(void);

/* Returns whether any function has a limit from --snapshot-on-call. */
bool patch_notes_has_call_limits(void);

/* Returns the --snapshot-on-call limit of the function at @address in that file, or 0. */
uint64_t patch_notes_call_limit(const char *path, uint64_t address);

/* Warns once, if a pattern has still matched nothing when the program has run for a while. */
void patch_notes_check(void);

/* Names the patterns that have matched nothing, with advice, or returns NULL. */
char *patch_notes_describe_unmatched(void);
