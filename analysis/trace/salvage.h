/*
 * A full disk or a killed consumer leaves a stream that ends in the middle of a packet, and
 * libbabeltrace2 then refuses the whole trace. This makes a temporary stand-in that it accepts:
 * links to the files that are whole, and mended copies of the others.
 */
#pragma once

#include <glib.h>

/* Returns the stand-in's folder, or NULL if @trace needs none or there is no room for one. */
char *salvage_create(const char *trace);

/* Removes the stand-in, and frees its name. */
void salvage_destroy(char *copy);
