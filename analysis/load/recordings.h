/*
 * Finds the recordings in some folders, and chooses among them by label, executable, time and
 * name. That takes the traces' metadata and their first events, so it is quick even for the folder
 * of a relay that has run for months.
 */
#pragma once

#include "analysis/profile/profile.h"
#include "analysis/trace/piece.h"

/* The value of --recording that sums up all groups. */
#define RECORDING_ALL "all"

/*
 * Fills in the profile's recordings, and the moments that the wall-clock times in its selection
 * mean. Returns the folders to read.
 *
 * It fails if one folder is left with several groups. Folders that `weft record` made are the
 * user's own collection, such as the runs of a test suite, and always belong together.
 */
GStrv recordings_choose(Profile *profile, const char *const *folders, Piece bounds, GError **error);

/* The rest is for the files of this module. */

/*
 * Adds the recordings under @folders, with only what their metadata says. Returns whether every
 * folder has one.
 */
bool recordings_find(const char *const *folders, GPtrArray *recordings);

/*
 * Reads the start of a recording, for its command and its times. If @executable is not NULL, it
 * reads on until a process runs that, and returns whether one did.
 */
bool recording_look_inside(Recording *recording, Piece bounds, const char *executable);

/* Sets the moments in the profile's selection, and removes the recordings outside them. */
bool recordings_choose_time(Profile *profile, GError **error);
