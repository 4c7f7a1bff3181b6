/* Defines the header with which LTTng begins each packet of events in a stream. */
#pragma once

#include <stdint.h>

#define PACKET_MAGIC 0xc1fc1fc1

struct packet {
	uint32_t magic;
	uint8_t uuid[16];
	uint32_t stream_class;
	uint64_t stream;
	uint64_t began;
	uint64_t ended;
	uint64_t content_bits;
	uint64_t packet_bits;
	uint64_t number;
	uint64_t discarded;
	uint64_t cpu_and_first_event;
};
