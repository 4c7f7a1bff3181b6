/* Turns an image's stack ids into functions and lines, once all its definitions have been read. */
#pragma once

#include "analysis/profile/image.h"

const Stack *symbolize_stack(Image *image, uint32_t id);

/* Names a CPU sample. The address is 0 if the thread was working for weft. */
const Stack *symbolize_sample(Image *image, RawFrame running, uint32_t callers_id);

/*
 * Appends the frames of @raw from the index @first outwards, without weft's and LTTng's. Returns
 * false if they end before the outermost frame.
 */
bool symbolize_frames(Image *image, const RawStack *raw, size_t first, GPtrArray *frames);

/*
 * Whether liblttng-ust made the call for itself, in a program that has tracepoints of its own. It
 * can be asked while the image is being read. A stack that is not defined yet is the program's.
 */
bool stack_is_lttngs(const Image *image, uint32_t id);

/* Whether it lies in one of weft's or LTTng's own libraries. */
bool location_is_tracer(Location location);
