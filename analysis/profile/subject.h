/*
 * One thing that a trace is about: locks, the heap, calls or CPU samples. Each decodes its own
 * events, keeps its accounts in the image while that is read, and then names them for the profile.
 */
#pragma once

#include "analysis/load/gaps.h"
#include "analysis/profile/image.h"
#include "analysis/trace/event.h"

struct reading; /* See weft-stream.h. */

typedef void Handler(const struct reading *reading);
typedef void ClassicHandler(Image *image, const Event *event);

/* A list of either ends with a name that is NULL. */
typedef struct {
	const char *name;
	Handler *handler;
} NamedHandler;

typedef struct {
	const char *name;
	ClassicHandler *handler;
} NamedClassicHandler;

/* Any member may be NULL. */
typedef struct {
	const NamedHandler *handlers;
	const NamedClassicHandler *classic_handlers;
	/* Nothing earlier than @watermark follows. */
	void (*release)(Image *image, uint64_t watermark);
	/* Events from some moment up to @time are missing. */
	void (*lose)(Image *image, uint64_t time);
	/* Not for an image that is left out. All definitions have been read. */
	void (*finish_image)(Image *image, uint64_t time);
	void (*free_image)(Image *image);
	/* After the last image: ranks the rows, sets the coverage and adds the notes. */
	void (*finish)(Profile *profile);
	void (*visit_costs)(const Profile *profile, Metric metric, CostVisitor *visit, void *data);
	void (*free)(Profile *profile);
} Subject;

extern const Subject lock_subject, heap_subject, calls_subject, cpu_subject, timeline_subject;

/* The journal comes last, when the others have added to it. */
static const Subject *const subjects[] = { &lock_subject, &heap_subject, &calls_subject,
					   &cpu_subject, &timeline_subject };

#define subjects_call(step, ...)                                              \
	for (size_t subject = 0; subject < G_N_ELEMENTS(subjects); subject++) \
	subjects[subject]->step ? subjects[subject]->step(__VA_ARGS__) : (void)0
