/* The program to be recorded: finding it, and refusing early one that weft could not enter. */
#pragma once

#include "analysis/error.h"

/* Searches as a shell would. Returns the path, or NULL. */
char *program_find(const char *name, GError **error);

/* The current environment, with what makes a program record itself to @handover. */
GStrv program_environment(const char *libraries, const char *handover);
