/*
 * One process image while its events are being read: what its ids stand for, and its locks. Ids
 * never change their meaning within an image, so they are resolved when it has ended, and a
 * definition may come long after a use.
 */
#pragma once

#include "analysis/profile/profile.h"
#include "analysis/waits/contention.h"

/* The bits above these are free to tell apart things at one address. */
#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

/* As a module id: whichever module turns out to cover the address. */
#define MODULE_ID_BY_ADDRESS UINT32_MAX

typedef struct {
	char *path;
	char *build_id;
	uint64_t start;
	uint64_t end;
	uint64_t bias;
	bool bias_unknown; /* Then @start is where the first segment was loaded. */
} Module;

typedef struct {
	uint64_t address;
	uint32_t module;
} RawFrame;

typedef struct {
	size_t depth;
	bool truncated;
	RawFrame frames[];
} RawStack;

/* An address as a place in a file. */
typedef struct {
	Binary *binary; /* NULL if it lies in no known module. */
	uint64_t address;
} Location;

typedef struct {
	Profile *profile;
	Process *process;
	Contention *contention;
	GHashTable *modules;
	GHashTable *stacks;
	GHashTable *sites;
	GHashTable *orders; /* NULL if there are none. */
	/* Each is NULL until its subject has something to keep. */
	struct Heap *heap;
	struct Calls *calls;
	struct Cpu *cpu;
	struct Timeline *timeline;
	int64_t origin_ns;
	enum end_reason end; /* END_DETACHED unless the trace says otherwise. */
	bool left_out;
} Image;

/* @origin_ns leads from the Unix epoch to the zero of its clock. */
Image *image_new(Profile *profile, const char *host, int32_t pid, int64_t origin_ns);

/* One that borrows @other's process, and leaves out none. */
Image *image_new_beside(const Image *other);

/* Applies the profile's selection, now that the trace is known to reach back to @time. */
void image_begin(Image *image, uint64_t time);

/* When the trace began, on the image's clock. */
static inline uint64_t image_zero(const Image *image)
{
	return (uint64_t)image->profile->began_ns - (uint64_t)image->origin_ns;
}

void image_free(Image *image);

/* Hands its locks to the profile. Open waits end at @time. */
void image_finish(Image *image, uint64_t time);

/* Copies the module, and returns the copy. */
Module *image_define_module(Image *image, uint32_t id, const Module *module);
const Module *image_module(const Image *image, uint32_t id);

/* Returns a stack for the caller to fill in, or NULL if it is known already. */
RawStack *image_define_stack(Image *image, uint32_t id, size_t depth);
const RawStack *image_stack(const Image *image, uint32_t id);

/* Makes up an id for the stack of this one frame. */
uint32_t image_site(Image *image, RawFrame frame);

/* The same for a classic event's ip context, a return address. STACK_ID_LOST if it had none. */
static inline uint32_t image_classic_site(Image *image, uint64_t ip)
{
	return ip ? image_site(image, (RawFrame){ ip - 1, MODULE_ID_BY_ADDRESS }) : STACK_ID_LOST;
}

Binary *image_binary(const Image *image, const Module *module);
Location image_locate(const Image *image, RawFrame frame);
