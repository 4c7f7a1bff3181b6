/*
 * The processes of a recording that are still running, each with its current image.
 *
 * weft does not adopt orphans, because they would then see the wrong parent. It still knows when
 * the whole tree has ended, because every process is either in this table or has been announced by
 * one that is.
 */
#pragma once

#include "collector/listener.h"
#include "collector/stalls.h"
#include "session/plan.h"

typedef struct ProcessTable ProcessTable;

/* When a process ends, @poller, an epoll descriptor, becomes ready with its pid as the tag. */
ProcessTable *process_table_new(int poller, enum clock_source clock, const Plan *plan,
				Stalls *stalls);

/* If the process had an image already, that one has ended with an exec. */
void process_table_add_image(ProcessTable *table, const struct new_image *new_image);

/* Removes the process with this pid, if it has ended. */
void process_table_check_exit(ProcessTable *table, pid_t pid);

/* Runs one pass over every image. Returns how many nanoseconds may pass until the next. */
uint64_t process_table_drain(ProcessTable *table);

/* Returns whether some process has a deadlock that it did not have at the last call. */
bool process_table_finds_deadlock(ProcessTable *table);

/* Makes every image begin an epoch at its next pass. */
void process_table_begin_epoch(ProcessTable *table);

/* Returns the sum of drain_bytes_emitted() over all images so far. */
uint64_t process_table_bytes_emitted(const ProcessTable *table);

/* Sends a signal to each process whose parent is not in the table. */
void process_table_signal(const ProcessTable *table, int number);

/* Returns the signal that has killed a descendant since the last call, or 0. It can miss some. */
int process_table_take_fatal_signal(ProcessTable *table);

/* Returns whether any running process is recorded. If none is, a new epoch emits nothing. */
bool process_table_has_image(const ProcessTable *table);

/*
 * Names the running processes that are not recorded, with advice. Returns NULL if there are none.
 */
char *process_table_describe_unrecorded(const ProcessTable *table);

unsigned process_table_count_running(const ProcessTable *table);
unsigned process_table_images_seen(const ProcessTable *table);

/*
 * Finishes every image, even if its process is still running, and frees the table. Returns a
 * description of the gaps that the trace itself reports, or NULL.
 */
char *process_table_finish(ProcessTable *table);
