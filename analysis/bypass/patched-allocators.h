/* Judges from a trace's weft:patch events whether the allocators that were patched hide any calls.
 */
#pragma once

#include "analysis/profile/profile.h"

/*
 * Returns whether weft found the functions of an allocator in the file at @path. What is then still
 * unseen is left to patched_allocators_note_gaps().
 */
bool patched_allocators_has(const Profile *profile, const char *path);

/* Notes a blind spot for each file with an allocator's function that was inlined or not patched. */
void patched_allocators_note_gaps(Profile *profile);
