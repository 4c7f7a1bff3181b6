/* Finds locks that were taken in opposite orders, and whether that could ever deadlock. */
#pragma once

#include "analysis/profile/image.h"
#include "analysis/subjects/locks/lock-profile.h"

#define ORDER_GATES_MAX 8

/* That one lock was taken while another was held. */
typedef struct {
	struct lock_identity held;
	struct lock_identity taken;
	uint32_t held_site;
	uint32_t stack;
	int32_t tid;                     /* 0 if several did it. */
	RawFrame gates[ORDER_GATES_MAX]; /* Other locks that were held every time. */
} RawOrder;

/* A later word on the same two locks replaces the earlier. */
void inversions_add_order(Image *image, const RawOrder *order);

/* Adds them to the profile. */
void inversions_find(Image *image);

void inversion_free(Inversion *inversion);
