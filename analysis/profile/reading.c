#include "analysis/profile/reading.h"

/* The drain emits what it has read, so all that is missing is older than this event. */
void reading_lose(const Reading *reading)
{
	image_lose(reading->image, reading->event->timestamp);
}

void reading_reject(const Reading *reading)
{
	reading->image->rejected_events++;
	reading_lose(reading);
}

bool reading_block(const Reading *reading, struct block *block)
{
	size_t count =
		event_numbers(reading->event, "words", block->words, G_N_ELEMENTS(block->words));

	block->time = reading->time;
	block->size = event_number(reading->event, "size");
	if (block->size > count * 8)
		reading_reject(reading);
	return block->size <= count * 8;
}
