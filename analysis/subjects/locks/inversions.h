/* Finds locks that were taken in opposite orders, and whether that could ever deadlock. */
#pragma once

#include "analysis/profile/image.h"
#include "analysis/subjects/locks/lock-profile.h"

#define ORDER_GATES_MAX 8

/* Says that one lock was taken while another was held. */
typedef struct {
	struct lock_identity held;
	struct lock_identity taken;
	uint32_t held_site;
	uint32_t stack;
	int32_t tid;                     /* It is 0 if several threads did so. */
	RawFrame gates[ORDER_GATES_MAX]; /* Other locks that were held every time. */
} RawOrder;

/* A later order of the same two locks replaces the earlier one. */
void inversions_add_order(Image *image, const RawOrder *order);

/* Adds the image's inversions to the profile. */
void inversions_find(Image *image);

void inversion_free(Inversion *inversion);
