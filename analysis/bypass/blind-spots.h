/*
 * Decides which of the weft:bypass events hide calls, with the help of the modules' files, and
 * notes those as blind spots.
 */
#pragma once

#include "analysis/profile/image.h"
#include "analysis/trace/event.h"

typedef struct BlindSpots BlindSpots;

BlindSpots *blind_spots_new(void);

void blind_spots_add_event(BlindSpots *spots, const Image *image, const Event *event);

/* Once all of its events have been read. @process is how the notes are to name it. */
void blind_spots_finish_image(BlindSpots *spots, const Image *image, uint32_t executable,
			      const char *process);

/* After the last image. Adds the notes, and frees @spots. */
void blind_spots_finish(BlindSpots *spots, Profile *profile);
