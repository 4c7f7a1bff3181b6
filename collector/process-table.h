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

typedef struct Roster Roster;

/* Each process's end makes @poller, an epoll descriptor, ready with its pid as the tag. */
Roster *roster_new(int poller, enum clock_source clock, const Plan *plan, Stalls *stalls);

void roster_admit(Roster *roster, const struct newcomer *newcomer);

/* Finishes the process with this pid, if it has ended. */
void roster_check(Roster *roster, pid_t pid);

/* Returns how many nanoseconds may pass until the next call. */
uint64_t roster_drain(Roster *roster);

/* Whether some process has a deadlock that it had not at the last call. */
bool roster_finds_deadlock(Roster *roster);

/* Has every image begin an epoch at its next pass. */
void roster_renew(Roster *roster);

/* As drain_bytes_emitted(), for all images so far. */
uint64_t roster_bytes_emitted(const Roster *roster);

/* Sends a signal to each process whose parent is not among them. */
void roster_signal(const Roster *roster, int number);

/* The signal that has ended a descendant since the last call, or 0. Some go unnoticed. */
int roster_take_fatal_signal(Roster *roster);

/* Whether any running process is recorded, and so would emit something if it were renewed. */
bool roster_has_image(const Roster *roster);

/* Names the running processes that are not recorded, with the cure. NULL if there are none. */
char *roster_describe_unrecorded(const Roster *roster);

unsigned roster_running(const Roster *roster);
unsigned roster_images_seen(const Roster *roster);

/*
 * Finishes every image, also of processes that run on, and frees the roster. Returns what the trace
 * says that it lacks, or NULL.
 */
char *roster_finish(Roster *roster);
