/*
 * The output file of a reading command that root runs. It is opened before root is given up.
 *
 * The command writes a draft beside the file that was named, and a child that stays root renames
 * the draft once it is complete. So root never writes into a file that another user has put there,
 * and a command that fails leaves the old file as it was.
 */
#pragma once

#include "analysis/error.h"

bool output_file_open(const char *path, GError **error);
bool output_file_is_open(void);

/* Returns the descriptor, which the caller then owns. */
int output_file_take(void);

/* Renames the draft, if there is one. Sets errno if it fails. */
bool output_file_finish(void);
