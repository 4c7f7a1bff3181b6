/*
 * Watches and signals processes that are not our children. When descriptors are running short, it
 * does without a pidfd and goes by the pid.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* This is pidfd_open(), which glibc has only from 2.36 on. */
int pidfd_of(pid_t pid);

/* Returns whether @count more descriptors can be opened after @descriptor, the newest one. */
bool pidfd_leaves_room(int descriptor, int count);

/* Returns a pidfd, or -1 if there is no such process or descriptors are running short. */
int pidfd_open_if_room(pid_t pid);

/* In these two, @pidfd may be -1. A process whose state cannot be found out counts as running. */
bool pidfd_has_ended(int pidfd, pid_t pid);
void pidfd_signal(int pidfd, pid_t pid, int number);
