/* Watching and signalling processes that are not our children, even with few descriptors to spare.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Whether @count more descriptors could be opened after @descriptor, the latest. */
bool pidfd_leaves_room(int descriptor, int count);

/* Returns a pidfd, or -1 if there is no such process or descriptors are running short. */
int pidfd_open_if_room(pid_t pid);

/* In these two, @pidfd may be -1. A process about which nothing can be found out has not ended. */
bool pidfd_has_ended(int pidfd, pid_t pid);
void pidfd_signal(int pidfd, pid_t pid, int number);
