/* Finds the descendants of running processes, by scanning /proc repeatedly. */
#pragma once

#include <glib.h>

typedef struct Descendants Descendants;

/* @ancestors is an array of pid_t. */
Descendants *descendants_new(const GArray *ancestors);

/*
 * Returns the pids of the descendants that have appeared since the last call. The first call
 * returns all of them. The calling process and its own descendants are left out.
 */
GArray *descendants_find_new(Descendants *descendants);

void descendants_free(Descendants *descendants);
