/*
 * Tells a thread that waits for work from one that waits in the middle of it. No function's name
 * is looked at.
 *
 * A thread is idle if it holds no lock and is at the outermost point of its loop, which is the
 * shallowest recurring wait of its pool. Some waits cannot be that point: those for locks, disks,
 * barriers and joins, and those at which threads take turns, since these work as locks.
 *
 * A loop may also come round too rarely to recur in the trace. So a wait counts as recurring if
 * several threads are still in it at the end, or if it lasts nearly as long as its thread and is
 * either unfinished or in a server, which is a trace in which some pool does wait for work.
 */
#pragma once

#include "analysis/subjects/threads/survey.h"

/* The rule in a sentence, for the reports. */
#define IDLE_RULE                                                                                  \
	"Idle means holding no lock at the shallowest recurring wait of the pool, unless threads " \
	"take turns there or it is on the critical path. --idle and --not-idle overrule that."

typedef struct IdlePlaces IdlePlaces;

/* @threads is a pool's array of ThreadSurvey. */
IdlePlaces *idle_places_new(const Survey *survey, const GPtrArray *threads);
void idle_places_free(IdlePlaces *places);

/* Whether the pool keeps coming back to wait for something other than a timer. */
bool idle_places_show_server(const IdlePlaces *places);

bool idle_places_has(const IdlePlaces *places, const Slice *slice, bool is_in_server);
