/*
 * Warns of blind spots: allocations, locks and calls that bypass weft's wrappers.
 *
 * The traced process reports each suspicion as a weft:bypass event (weft/bypass.h). This module
 * decides which of them really hide calls, with the help of the modules' files, and adds a note to
 * the profile for those.
 */
#pragma once

#include "analysis/profile/image.h"
#include "analysis/trace/event.h"

typedef struct BlindSpots BlindSpots;

BlindSpots *blind_spots_new(void);

void blind_spots_add_event(BlindSpots *spots, const Image *image, const Event *event);

/* Call this after the last event of @image. @process is its name in the notes. */
void blind_spots_finish_image(BlindSpots *spots, const Image *image, uint32_t executable,
			      const char *process);

/* Call this after the last image. It adds the notes, and frees @spots. */
void blind_spots_finish(BlindSpots *spots, Profile *profile);
