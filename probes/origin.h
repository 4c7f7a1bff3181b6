#pragma once

#include <stdint.h>

/* The fields that begin every weft:* event. After the drain, only these say when and where. */
struct origin {
	uint64_t time;
	uint64_t image;
	int32_t pid;
	int32_t tid;       /* 0 for what concerns the whole process. */
	uint32_t sequence; /* Counts the drain's events from 1; 0 in a thread's own. */
};
