/*
 * An image is a process between two execs. This module holds one while its events are being read:
 * its threads, its subjects' state, and the modules and stacks that its ids stand for.
 *
 * An id never changes its meaning within an image, but its definition may come long after its first
 * use. So ids are turned into names only when the image has ended.
 */
#pragma once

#include "analysis/profile/filter.h"
#include "analysis/profile/profile.h"
#include "analysis/profile/thread-table.h"
#include "analysis/symbols/jit-ranges.h"

/* An address has at most 48 bits. The higher bits can tell apart things at one address. */
#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

/* This module id stands for whichever module turns out to cover the address. */
#define MODULE_ID_BY_ADDRESS UINT32_MAX

/* Above this, a module id stands for a function of generated code. See image_frame(). */
#define MODULE_ID_JIT (1U << 16)

typedef struct {
	char *path;
	char *build_id;
	uint64_t start;
	uint64_t end;
	uint64_t bias;
	bool bias_unknown; /* If so, @start is where the first segment was loaded. */
	Binary *binary;    /* It belongs to image_binary(), and is NULL until that is called. */
} Module;

/* It has no padding, because these take most of the memory for a trace with many stacks. */
typedef struct __attribute__((packed, aligned(4))) {
	uint64_t address;
	uint32_t module;
} RawFrame;

typedef struct {
	const Stack *named; /* It belongs to symbolize_stack(). */
	uint32_t depth;
	bool truncated;
	uint8_t owner; /* It belongs to stack_is_lttngs(). */
	RawFrame frames[];
} RawStack;

/* An address, relative to the file that it was loaded from. */
typedef struct {
	Binary *binary; /* It is NULL if the address lies in no known module. */
	uint64_t address;
} Location;

typedef struct {
	Profile *profile;
	Process *process;
	void *states[SUBJECTS_MAX]; /* See image_state(). */
	ThreadTable *threads;
	Filter filter;
	GHashTable *modules; /* By id, as are the stacks. */
	GHashTable *stacks;
	GHashTable *sites; /* The ids that image_site() has given out, by frame. */
	JitRanges *jit;    /* The generated code as of the event being read. */
	int64_t origin_ns;
	uint64_t began;      /* The earliest time that the trace has of it, on its own clock. */
	uint64_t latest;     /* The latest such time. */
	enum end_reason end; /* It is END_DETACHED unless the trace says otherwise. */
	bool left_out;       /* The selection asks for another process. */
	bool was_joined;     /* It was running before any recording of it began. */
	bool has_ended;      /* It has no more events. */
	bool is_shared; /* It has what the processes of a host share. See image_new_beside(). */
	/* The subjects set these three, and the reader turns them into notes. */
	uint64_t rejected_events;
	uint64_t late_records;
	bool starts_mid_epoch; /* It has records whose checkpoint is in an earlier piece. */
} Image;

/* Returns what the subject keeps for this image, or NULL if it keeps nothing yet. */
static inline void *image_state(const Image *image, const Subject *subject)
{
	return image->states[profile_subject_index(image->profile, subject)];
}

/* Returns @state. The subject's free_state() frees it together with the image. */
static inline void *image_set_state(Image *image, const Subject *subject, void *state)
{
	return image->states[profile_subject_index(image->profile, subject)] = state;
}

/* @origin_ns is the time from the Unix epoch to the zero of the image's clock. */
Image *image_new(Profile *profile, const char *host, int32_t pid, int64_t origin_ns);

/* Makes an image that shares the process of @other, and that --pid never leaves out. */
Image *image_new_beside(const Image *other);

/* Applies the profile's selection, now that the trace is known to reach back to @time. */
void image_begin(Image *image, uint64_t time);

/* Notes that the trace has something of this image at @time. */
static inline void image_cover(Image *image, uint64_t time)
{
	image->latest = MAX(image->latest, time);
	if (time < image->began)
		image_begin(image, time);
}

/* Tells the subjects that events are missing up to @time, which is UINT64_MAX if it is unknown. */
void image_lose(Image *image, uint64_t time);

/* Returns the time at which the trace began, on the image's clock. */
static inline uint64_t image_zero(const Image *image)
{
	return (uint64_t)image->profile->began_ns - (uint64_t)image->origin_ns;
}

void image_free(Image *image);

/* Has the subjects move its figures to the profile. Open waits end at @time. */
void image_finish(Image *image, uint64_t time);

/* Copies the module, and returns the copy. */
Module *image_define_module(Image *image, uint32_t id, const Module *module);
const Module *image_module(const Image *image, uint32_t id);

/* Returns a stack for the caller to fill in, or NULL if it is known already. */
RawStack *image_define_stack(Image *image, uint32_t id, size_t depth);
const RawStack *image_stack(const Image *image, uint32_t id);

/*
 * Returns the frame for an event's address and module id. If the address is in generated code, the
 * frame stays with the function that is there now, whatever later takes its place.
 */
RawFrame image_frame(const Image *image, uint64_t address, uint32_t module);

/* Notes that a stack's id has been defined again. Its generated code may have been replaced. */
void image_redefine_stack(Image *image, uint32_t id);

/* Returns an id for the stack that has only this frame. */
uint32_t image_site(Image *image, RawFrame frame);

/*
 * Does the same for a classic event's ip context, which is a return address. It returns
 * STACK_ID_LOST if the event had none.
 */
static inline uint32_t image_classic_site(Image *image, uint64_t ip)
{
	return ip ? image_site(image, (RawFrame){ ip - 1, MODULE_ID_BY_ADDRESS }) : STACK_ID_LOST;
}

Binary *image_binary(const Image *image, const Module *module);
Location image_locate(const Image *image, RawFrame frame);
