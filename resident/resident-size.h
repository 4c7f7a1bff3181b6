/* Reads a process's resident size. That takes microseconds, however large the process is. */
#pragma once

#include "resident/line-reader.h"
#include "weft/memory.h"

/*
 * @folder is the one in /proc for the process or one of its threads. This fails if that thread has
 * exited. It uses @reader as scratch space.
 */
bool resident_size_read(struct line_reader *reader, const char *folder, struct resident_size *size);
