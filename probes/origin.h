/*
 * The fields that begin every weft:* event. LTTng's own timestamp and contexts describe the drain,
 * so only these say when, and in which thread, something happened in the program.
 */
#pragma once

#include <stdint.h>

struct origin {
	uint64_t time;
	uint64_t image;
	int32_t pid;
	int32_t tid;       /* 0 if the event concerns the whole process. */
	uint32_t sequence; /* Numbers the drain's events from 1. It is 0 in unnumbered ones. */
};
