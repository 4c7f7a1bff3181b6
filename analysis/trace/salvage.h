/*
 * Makes a trace with a truncated stream readable.
 *
 * A full disk or a killed consumer leaves a stream that ends in the middle of a packet, and
 * libbabeltrace2 then refuses the whole trace. This module makes a temporary copy that it accepts.
 * The copy has links to the files that are whole, and repaired versions of the others.
 */
#pragma once

#include <glib.h>

/* Returns the copy's folder, or NULL if @trace needs no repair or there is no room for a copy. */
char *salvage_create(const char *trace);

/* Removes the copy, and frees its name. */
void salvage_destroy(char *copy);
