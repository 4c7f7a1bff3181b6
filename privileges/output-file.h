/*
 * The file that a reading command writes, when root runs it. It is opened before root is given up.
 *
 * The command writes a new file beside the one that was named, and a child that stays root renames
 * that once it is whole. So root never writes into a file that another user has put there, and a
 * command that fails leaves things as they were.
 */
#pragma once

#include "analysis/error.h"

bool output_file_open(const char *path, GError **error);
bool output_file_is_open(void);

/* Returns the descriptor, which the caller then owns. */
int output_file_take(void);

/* Gives the file its name, if one was opened. Sets errno if it fails. */
bool output_file_finish(void);
