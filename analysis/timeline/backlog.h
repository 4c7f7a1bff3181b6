/*
 * Named moments of the processes that share locks. Those locks are swept seconds late, perhaps
 * after a process has ended, and this is where their waits find their places again.
 */
#pragma once

#include "analysis/timeline/timeline.h"

typedef struct Backlog Backlog;

Backlog *backlog_new(const Listener *listener);
void backlog_free(Backlog *backlog);

/* When it is full, the older half goes on without the waits that belong among it. */
void backlog_add(Backlog *backlog, const TimelineEvent *event);

/* Tells the listener of those up to @last_ns. */
void backlog_release(Backlog *backlog, int64_t last_ns);

/* The sweep knows only threads. */
void backlog_define_thread(Backlog *backlog, int32_t tid, const Process *process);
const Process *backlog_process(const Backlog *backlog, int32_t tid);
