/*
 * Holds back the timeline events of processes that share locks. Those locks are swept seconds late,
 * perhaps after a process has ended. The backlog puts their waits in order among the other events.
 */
#pragma once

#include "analysis/timeline/timeline.h"

typedef struct Backlog Backlog;

Backlog *backlog_new(const Listener *listener);
void backlog_free(Backlog *backlog);

/* If the backlog is full, its oldest event is emitted, even if an earlier wait is still to come. */
void backlog_add(Backlog *backlog, const TimelineEvent *event);

/* Emits the events that have ended by @last_ns. */
void backlog_release(Backlog *backlog, int64_t last_ns);
