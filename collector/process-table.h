/*
 * The processes of a recording that are still running, each with the drain of its current image.
 *
 * weft does not adopt orphans, which would change what they see of their parent. It knows that a
 * tree has ended because every process is either here or announced by one that is.
 */
#pragma once

#include "collector/listener.h"
#include "collector/stalls.h"
#include "session/plan.h"

typedef struct ProcessTable ProcessTable;

/* Each process's end makes @poller, an epoll descriptor, ready with its pid as the tag. */
ProcessTable *process_table_new(int poller, enum clock_source clock, const Plan *plan,
				Stalls *stalls);

void process_table_add_image(ProcessTable *roster, const struct new_image *new_image);

/* Finishes the process with this pid, if it has ended. */
void process_table_check_exit(ProcessTable *roster, pid_t pid);

/* Returns how many nanoseconds may pass until the next call. */
uint64_t process_table_drain(ProcessTable *roster);

/* Whether some process has a deadlock that it had not at the last call. */
bool process_table_finds_deadlock(ProcessTable *roster);

/* Has every image begin an epoch at its next pass. */
void process_table_begin_epoch(ProcessTable *roster);

/* As drain_bytes_emitted(), for all images so far. */
uint64_t process_table_bytes_emitted(const ProcessTable *roster);

/* Sends a signal to each process whose parent is not among them. */
void process_table_signal(const ProcessTable *roster, int number);

/* The signal that has ended a descendant since the last call, or 0. Some go unnoticed. */
int process_table_take_fatal_signal(ProcessTable *roster);

/* Whether any running process is recorded, and so would emit something if it were renewed. */
bool process_table_has_image(const ProcessTable *roster);

/* Names the running processes that are not recorded, with the cure. NULL if there are none. */
char *process_table_describe_unrecorded(const ProcessTable *roster);

unsigned process_table_count_running(const ProcessTable *roster);
unsigned process_table_images_seen(const ProcessTable *roster);

/*
 * Finishes every image, also of processes that run on, and frees the roster. Returns what the trace
 * says that it lacks, or NULL.
 */
char *process_table_finish(ProcessTable *roster);
