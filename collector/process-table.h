/*
 * The processes of a recording that are still running, each with its current image.
 *
 * weft does not adopt orphans, because they would then see the wrong parent. It still knows when
 * the whole tree has ended, because every process is either in this table or has been announced by
 * one that is.
 */
#pragma once

#include "collector/listener.h"

/* When a process ends, @poller, an epoll descriptor, becomes ready with its pid as the tag. */
void process_table_init(int poller);

/* If the process had an image already, that one has ended with an exec. */
void process_table_add_image(const struct new_image *new_image);

/* Removes the process with this pid, if it has ended. */
void process_table_check_exit(pid_t pid);

/* Runs one pass over every image. Returns how many nanoseconds may pass until the next. */
uint64_t process_table_drain(void);

/* Returns whether some process has a deadlock that it did not have at the last call. */
bool process_table_finds_deadlock(void);

/* Makes every image begin an epoch at its next pass. */
void process_table_begin_epoch(void);

/* Sends a signal to each process whose parent is not in the table. */
void process_table_signal(int number);

/* Returns the signal that has killed a descendant since the last call, or 0. It can miss some. */
int process_table_take_fatal_signal(void);

/* Returns whether any running process is recorded. If none is, a new epoch emits nothing. */
bool process_table_has_image(void);

/* Names the running processes that are not recorded, with advice, or returns NULL. */
char *process_table_describe_unrecorded(void);

unsigned process_table_count_running(void);

/*
 * Finishes every image, even if its process is still running, and waits until the binaries are
 * saved. Returns a description of the gaps that the trace itself reports, or NULL.
 */
char *process_table_finish(void);
