/*
 * Starts and ends a recording in running processes that have no drop-in, and in the children that
 * they have already. Later children reach the collector by themselves.
 *
 * A process in which no thread can be borrowed is recorded from outside alone, by the sampler.
 */
#pragma once

#include "cli/record/collector.h"

typedef struct Attachment Attachment;

/* @pids is an array of pid_t. This fails, without touching any, if one cannot be attached to. */
Attachment *attachment_new(const GArray *pids, GError **error);

/* @handover is the value of HANDOVER_VARIABLE. It fails only for one of the named processes. */
bool attachment_start(Attachment *attachment, Collector *collector, const char *handover,
		      GError **error);

/* Fails, and names them, if any children were left out. */
bool attachment_check_left_out(Attachment *attachment, GError **error);

/* Adds the new children of those processes that are recorded from outside. */
void attachment_follow(Attachment *attachment);

/*
 * Call this once the collector has gone. A busy process notices that by itself, and this tells the
 * others, so that they release weft's memory and timers now.
 */
void attachment_stop(Attachment *attachment);

void attachment_free(Attachment *attachment);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Attachment, attachment_free)
